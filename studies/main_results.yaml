title: Both networks and a stock U-Net on ISIC 2017's test set, melanoma apart (SkinFormer's Table 3)
train_on: isic2017
table: ISIC-2017_Test_v2_Part3_GroundTruth.csv
by: melanoma
metrics: [jaccard, dice, accuracy, geometric_mean]
variants:
  MONAI UNet:
    settings:
      network_def: {_target_: UNet, spatial_dims: 2, in_channels: 3, out_channels: 1,
                    channels: [16, 32, 64, 128, 256], strides: [2, 2, 2, 2], num_res_units: 2}
  SkinFormer: {}
  SkinFormer, paper: {preset: paper}
  MHA-UNet: {bundle: mha_unet}
  MHA-UNet, paper: {bundle: mha_unet, preset: paper}
