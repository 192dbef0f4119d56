title: Each default preset without and with its paper's blocks, at a short equal budget
train_on: isic2017
test_on: [validation]
seeds: [0, 1, 2]
settings: {max_epochs: 1}
variants:
  SkinFormer without STFT and STET: {settings: {"network_def::stft": false, "network_def::stet": false}}
  SkinFormer: {}
  MHA-UNet without its block and bridge:
    bundle: mha_unet
    settings: {"network_def::decoder_blocks": [], "network_def::bridge": false}
  MHA-UNet: {bundle: mha_unet}
