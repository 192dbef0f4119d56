# python -m monai.bundle run evaluation --config_file evaluate.yaml --dataset_dir DATA --output_dir OUT
imports:
  - $from custom_nets import workflows

bundle_root: $workflows.bundle_root()
dataset_dir: null
output_dir: out/evaluation
split: auto  # The test split, else the validation split, else all. Or: train, validation, test, all.
split_file: null
table_file: null  # A CSV whose columns are subgroups.
size: null  # 256 scores at the papers' size, not at each photo's own.
outline: standard
spacing_mm: null
report: true
batch_size: 8
device: $workflows.best_device()

network_def: "%_meta_::dermseg::network"
network: $workflows.trained_network(@network_def, @bundle_root, @device)

# Each is a column beside dermseg's own scores, which are those of `dermseg score`.
metrics:
  monai_dice: {_target_: DiceMetric, ignore_empty: false}
  monai_hd95: {_target_: HausdorffDistanceMetric, include_background: true, percentile: 95}
writer:
  _target_: custom_nets.workflows.ScoreWriter
  bundle_root: "@bundle_root"
  cases: $workflows.evaluation_cases(@bundle_root, @dataset_dir, @split, @split_file)
  output_dir: "@output_dir"
  outline: "@outline"
  size: "@size"
  table_file: "@table_file"
  report: "@report"
  metrics: "@metrics"

preprocessing:
  _target_: Compose
  transforms:
    - {_target_: custom_nets.workflows.LoadPhotod, model: "@bundle_root", spacing_mm: "@spacing_mm"}
dataset: {_target_: Dataset, data: $@writer.pending(), transform: "@preprocessing"}
dataloader: {_target_: custom_nets.workflows.PhotoBatches, dataset: "@dataset", batch_size: "@batch_size"}
inferer: {_target_: custom_nets.workflows.AllOutputsInferer}
postprocessing:
  _target_: Compose
  transforms:
    - {_target_: custom_nets.workflows.Segmentd, model: "@bundle_root", outline: "@outline"}
handlers: ["@writer"]
evaluator:
  _target_: custom_nets.workflows.PhotoEvaluator
  device: "@device"
  val_data_loader: "@dataloader"
  network: "@network"
  inferer: "@inferer"
  postprocessing: "@postprocessing"
  val_handlers: "@handlers"

initialize:
  - $workflows.check_settings()
  - $workflows.start_processes(@device)
evaluation:
  - $@writer.open()
  - $@evaluator.run()
  - $@writer.finish()
run: "%evaluation"
