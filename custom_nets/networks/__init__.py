"""SkinFormer, MHA-UNet, their blocks and encoders, checkpoints and export."""
