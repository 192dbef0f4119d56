title: SkinFormer's two transformers, added to its U-Net and trained from scratch (its Table 6)
train_on: isic2017
preset: paper
size: 256
metrics: [jaccard, accuracy, dice, geometric_mean]
variants:
  U-Net: {settings: {"network_def::stft": false, "network_def::stet": false}}
  With STFT: {settings: {"network_def::stet": false}}
  With STFT and STET: {}
