title: MHA-UNet's protocol on ISIC 2018's training set (its Table 2)
train_on: isic2018
bundle: mha_unet
cut: [1815, 259, 520]
size: 256
metrics: [pooled_dice, pooled_sensitivity, pooled_specificity, pooled_accuracy, dice]
variants:
  MHA-UNet: {}
  MHA-UNet, paper: {preset: paper}
