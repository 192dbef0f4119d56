title: Five folds of ISIC 2018's training set (SkinFormer's Table 4)
train_on: isic2018
folds: 5
size: 256
metrics: [jaccard, dice, mean_iou, hd95]
variants:
  SkinFormer: {}
  SkinFormer, paper: {preset: paper, settings: {max_epochs: 300}}
  MHA-UNet: {bundle: mha_unet}
