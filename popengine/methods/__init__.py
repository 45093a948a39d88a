"""The methods that learn a weight for each cell, for dasymetric allocation."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
