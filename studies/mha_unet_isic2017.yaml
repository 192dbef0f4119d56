title: MHA-UNet's protocol on ISIC 2017's training set, from the ImageNet encoder (its Table 1)
train_on: isic2017
bundle: mha_unet
cut: [1250, 150, 600]
size: 256
metrics: [pooled_dice, pooled_sensitivity, pooled_specificity, pooled_accuracy, dice]
variants:
  MHA-UNet: {}
