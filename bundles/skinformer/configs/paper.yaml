# The published network and recipe, with the schedule for ISIC 2017. Give it after train.yaml:
#   --config_file "['configs/train.yaml','configs/paper.yaml']"
# The paper trains 300 epochs on ISIC 2018 and 200 on ISIC 2016; the halving follows --max_epochs.
max_epochs: 250
batch_size: 16
learning_rate: 2.0e-4
input_size: [256, 256]
half_weights: false

network_def:
  _target_: custom_nets.SkinFormer
  widths: [16, 32, 64, 128, 256]
  stft: true
  stet: true
  ksco: true
  gating: true
  comprehensive_attention: true
  multi_scale_embedding: true
  texture_ffn: true
average: {_target_: custom_nets.workflows.WeightAverage, network: "@network", decay: 0.0}

loss:
  _target_: custom_nets.workflows.OutlineLoss
  dice: {_target_: DiceLoss, sigmoid: true, reduction: none, squared_pred: true}
  cross_entropy_weight: 0.0
optimizer:
  _target_: torch.optim.Adam
  params: $@network.parameters()
  lr: "@learning_rate"
  weight_decay: 1.0e-8
lr_scheduler:
  _target_: torch.optim.lr_scheduler.MultiStepLR
  optimizer: "@optimizer"
  milestones: ["$round(0.853 * @train::trainer::max_epochs) * len(@train::dataloader)"]
  gamma: 0.5

augmentation:
  _target_: custom_nets.workflows.Augment
  steps:
    - {_target_: custom_nets.workflows.RandFlips, transpose: false}
