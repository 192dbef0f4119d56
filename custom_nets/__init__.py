"""dermseg: skin lesion outlines from dermoscopy photos. Names load on first use, so this import costs nothing."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
