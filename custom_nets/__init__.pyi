from . import workflows as workflows
from .errors import InputError as InputError
from .inference.segmenter import Segmentation as Segmentation
from .inference.segmenter import Segmenter as Segmenter
from .networks.mha_unet import MHAUNet as MHAUNet
from .networks.skinformer import SkinFormer as SkinFormer
