title: PH2 and HAM10000, never trained on (SkinFormer's Table 2, MHA-UNet's Table 3)
test_on: [ph2, ham10000]
size: 256
metrics: [dice, pooled_dice, mean_iou, hd95]
variants:
  SkinFormer: {train_on: isic2016}
  SkinFormer, paper: {train_on: isic2016, preset: paper, settings: {max_epochs: 200}}
  MHA-UNet: {train_on: isic2017, bundle: mha_unet}
  MHA-UNet, paper: {train_on: isic2017, bundle: mha_unet, preset: paper}
