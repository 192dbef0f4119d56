"""What the bundles' configs name: data sets, augmentation, losses, engines and handlers."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
