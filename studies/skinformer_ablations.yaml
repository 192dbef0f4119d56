title: The parts of STFT and of STET (SkinFormer's Tables 5, 7 and 8)
train_on: isic2018
preset: paper
folds: 5
size: 256
metrics: [dice, mean_iou]
settings: {max_epochs: 300, "network_def::stft": false, "network_def::stet": false}
variants:
  U-Net: {}
  KSCO: {settings: {"network_def::stft": true, "network_def::gating": false, "network_def::comprehensive_attention": false}}
  KSCO, gating: {settings: {"network_def::stft": true, "network_def::comprehensive_attention": false}}
  STFT: {settings: {"network_def::stft": true}}
  MSEE: {settings: {"network_def::stet": true, "network_def::texture_ffn": false}}
  STET: {settings: {"network_def::stet": true}}
  STFT and STET: {settings: {"network_def::stft": true, "network_def::stet": true}}
