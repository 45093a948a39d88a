"""The accuracy report. Its content is described once, as blocks, and the Accuracy page shows the same ones."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
