# python -m monai.bundle run training --config_file train.yaml --dataset_dir DATA --output_dir RUN
# Any value here can be overridden, as --max_epochs 6 or --network_def::bridge false.
imports:
  - $import torch
  - $from custom_nets import workflows

bundle_root: $workflows.bundle_root()
dataset_dir: null
output_dir: runs/mha_unet
split_file: null  # A run's split.json, or a table with a `split` column, in place of the data set's own split.
extra_skin_dir: null  # More labelled photos, at full size, to crop sharp healthy skin from.
finetune: false  # Start from this bundle's weights, not from the ImageNet encoder.
max_epochs: 50
batch_size: 16
learning_rate: "$5e-4 if @finetune else 2e-3"
encoder_learning_rate: $@learning_rate * 0.15
seed: 0
validation_fraction: 0.15  # For a data set with no validation set of its own.
val_interval: 1
input_size: [192, 192]
scaling: unit
device: $workflows.best_device()
precision: auto
compile: false
cuda_graph: false
half_weights: true

network_def:
  _target_: custom_nets.MHAUNet
  encoder: convnext_atto.d2_in1k
  pretrained: $not @finetune
  widths: [32, 32, 32, 96]
  encoder_orders: [1, 2, 3, 4, 5]
  decoder_orders: [1, 2, 3, 4, 5]
  decoder_blocks: [2]
  bridge: true
  global_filter_everywhere: false
  shared_external_attention: true
  narrow_vote: true
  squeeze_depth: 1
  dropout: 0.0
  drop_path: 0.0
  outline_styles: true
  presence_head: true

parent: $@bundle_root if @finetune else None
network:
  _target_: custom_nets.workflows.starting_network
  network: "@network_def"
  device: "@device"
  weights_of: "@parent"
  frozen: "*.conv_dw.*"  # The gradients of the encoder's 7x7 kernels would take a quarter of a CPU step.
average:
  _target_: custom_nets.workflows.WeightAverage
  network: "@network"
  decay: 0.998

loss:
  _target_: custom_nets.workflows.OutlineLoss
  dice: {_target_: DiceLoss, sigmoid: true, reduction: none, smooth_nr: 1.0, smooth_dr: 1.0}
  cross_entropy_weight: 1.0
  standard_share: 0.5
  order_weight: 0.2
optimizer:
  _target_: torch.optim.AdamW
  params: $workflows.parameter_groups(@network, @learning_rate, @encoder_learning_rate)
  weight_decay: 0.05
  fused: true
steps: $@train::trainer::max_epochs * len(@train::dataloader)
lr_scheduler:
  _target_: WarmupCosineSchedule
  optimizer: "@optimizer"
  warmup_steps: $@steps // 20
  t_total: "@steps"

augmentation:
  _target_: custom_nets.workflows.Augment
  steps:
    - {_target_: custom_nets.workflows.RandFlips}
    - {_target_: custom_nets.workflows.RandWarp, prob: 0.8, degrees: 180, zoom: [0.75, 1.6], stretch: 0.15, shift: 0.15}
    - {_target_: custom_nets.workflows.RandInk, prob: 0.1}
    - {_target_: custom_nets.workflows.RandHair, prob: 0.15}
    - {_target_: custom_nets.workflows.RandRuler, prob: 0.1}
    - {_target_: custom_nets.workflows.RandDarkCorners, prob: 0.15}
    - {_target_: custom_nets.workflows.RandColour, prob: 0.75}
    - {_target_: custom_nets.workflows.RandFocus, prob: 0.35}

cases: $workflows.split_cases(@dataset_dir, @seed, @validation_fraction, @split_file)
dtype: $workflows.training_dtype(@device, @precision)

train:
  dataset:
    _target_: custom_nets.workflows.LabelledPhotos
    data: $@cases['train']
    size: "@input_size"
    held_out: ["@validate::dataset::data", "$@cases['test']"]
  dataloader:
    _target_: custom_nets.workflows.Batches
    dataset: "@train::dataset"
    batch_size: "@batch_size"
    device: "@device"
    seed: "@seed"
  inferer: {_target_: custom_nets.workflows.AllOutputsInferer, dtype: "@dtype"}
  handlers:
    - {_target_: LrScheduleHandler, lr_scheduler: "@lr_scheduler", epoch_level: false, print_lr: false}
    - {_target_: ValidationHandler, validator: "@validate::evaluator", interval: "@val_interval"}
    - {_target_: custom_nets.workflows.Progress, evaluator: "@validate::evaluator"}
    - _target_: TensorBoardStatsHandler
      _disabled_: $workflows.rank() > 0
      log_dir: $@output_dir + '/training'
      iteration_log: false
  trainer:
    _target_: SupervisedTrainer
    device: "@device"
    max_epochs: "@max_epochs"
    train_data_loader: "@train::dataloader"
    prepare_batch: {_target_: custom_nets.workflows.PrepareImages, scaling: "@scaling", augment: "@augmentation"}
    network:
      _target_: custom_nets.workflows.for_training
      network: "@network"
      batch_shape: $[@train::dataloader.batch_size, 3, *@input_size]
      dtype: "@dtype"
      compiled: "@compile"
      cuda_graph: $@cuda_graph and @train::trainer::accumulation_steps == 1  # A replay overwrites the gradients.
    inferer: "@train::inferer"
    loss_function: "@loss"
    optimizer: "@optimizer"
    optim_set_to_none: true
    accumulation_steps: 1
    amp: $@dtype == torch.float16
    decollate: false
    train_handlers: $[@train::dataloader, @average, *@train::handlers, @checkpoints]

validate:
  dataset:
    _target_: custom_nets.workflows.LabelledPhotos
    data: $@cases['validation']
    size: "@input_size"
  dataloader:
    _target_: custom_nets.workflows.Batches
    dataset: "@validate::dataset"
    batch_size: "@batch_size"
    device: "@device"
  inferer: {_target_: custom_nets.workflows.AllOutputsInferer, dtype: "@dtype"}
  key_metric:
    val_jaccard:
      _target_: IgniteMetricHandler
      metric_fn: {_target_: MeanIoU, ignore_empty: false}
      output_transform: $workflows.standard_masks
  handlers:
    - _target_: TensorBoardStatsHandler
      _disabled_: $workflows.rank() > 0
      log_dir: $@output_dir + '/training'
      iteration_log: false
  evaluator:
    _target_: SupervisedEvaluator
    device: "@device"
    val_data_loader: "@validate::dataloader"
    prepare_batch: {_target_: custom_nets.workflows.PrepareImages, scaling: "@scaling"}
    network: $@average.averaged
    inferer: "@validate::inferer"
    key_val_metric: "@validate::key_metric"
    val_handlers: "@validate::handlers"
    decollate: false

checkpoints:
  _target_: custom_nets.workflows.Checkpoints
  folder: $@output_dir + '/training'
  best: $@average.averaged
  evaluator: "@validate::evaluator"
  state: {network: "@network", optimizer: "@optimizer", lr_scheduler: "@lr_scheduler"}
calibrator:
  _target_: custom_nets.workflows.Calibrator
  scaling: "@scaling"
  dtype: "@dtype"
  seed: "@seed"
  extra_skin_dir: "@extra_skin_dir"
  fit_presence: true
run_folder:
  _target_: custom_nets.workflows.RunFolder
  folder: "@output_dir"
  bundle_root: "@bundle_root"

initialize:
  - $workflows.check_settings()
  - $workflows.adapt_to_stock_app()
  - $workflows.start_processes(@device)
  - $torch.manual_seed(@seed)
training:
  - $@run_folder.open(@train::dataset, @validate::dataset)
  - $@train::trainer.run()
  - $@run_folder.publish(@checkpoints, @calibrator, @half_weights, @parent)
  - $workflows.serve_in_stock_app(@bundle_root, @output_dir)
run: "%training"
