# The released network and its recipe: 215 M parameters, which need a GPU. Give it after train.yaml:
#   --config_file "['configs/train.yaml','configs/paper.yaml']"
max_epochs: 250
batch_size: 8
learning_rate: 1.0e-3
input_size: [256, 256]
scaling: stretch
half_weights: false

network_def:
  _target_: custom_nets.MHAUNet
  widths: [16, 32, 64, 128, 256]
  encoder_orders: [1, 2, 3, 4, 5]
  decoder_orders: [1, 2, 3, 4, 5]
  global_filter_everywhere: false
  shared_external_attention: false
average: {_target_: custom_nets.workflows.WeightAverage, network: "@network", decay: 0.0}

loss:
  _target_: custom_nets.workflows.OutlineLoss
  dice: {_target_: DiceLoss, sigmoid: true, reduction: none, smooth_nr: 1.0, smooth_dr: 1.0}
  cross_entropy_weight: 1.0
optimizer:
  _target_: torch.optim.AdamW
  params: $@network.parameters()
  lr: "@learning_rate"
  weight_decay: 1.0e-2
lr_scheduler:
  _target_: torch.optim.lr_scheduler.CosineAnnealingLR
  optimizer: "@optimizer"
  T_max: "@steps"
  eta_min: 1.0e-5

augmentation:
  _target_: custom_nets.workflows.Augment
  steps:
    - {_target_: custom_nets.workflows.RandFlips, transpose: false}
    - {_target_: custom_nets.workflows.RandWarp, prob: 0.5, degrees: 180}
