title: The released MHA-UNet with fewer orders (its Table 5 and Fig. 6) and as its text describes it
train_on: isic2017
bundle: mha_unet
preset: paper
cut: [1250, 150, 600]
size: 256
metrics: [pooled_dice, pooled_sensitivity, pooled_specificity, pooled_accuracy]
variants:
  As released: {}
  # The paper does not say which single order it kept.
  A, one order in the encoder: {settings: {"network_def::encoder_orders": [3]}}
  B, one order in the decoder: {settings: {"network_def::decoder_orders": [3]}}
  A+B: {settings: {"network_def::encoder_orders": [3], "network_def::decoder_orders": [3]}}
  Orders 1 and 2: {settings: {"network_def::encoder_orders": [1, 2], "network_def::decoder_orders": [1, 2]}}
  Orders 1 to 3: {settings: {"network_def::encoder_orders": [1, 2, 3], "network_def::decoder_orders": [1, 2, 3]}}
  Without order 3: {settings: {"network_def::encoder_orders": [1, 2, 4, 5], "network_def::decoder_orders": [1, 2, 4, 5]}}
  As the text has it:
    settings: {"network_def::global_filter_everywhere": true, "network_def::shared_external_attention": true}
