"""Images in; saliency maps, blobs and fixations out. It knows nothing of environments.

Each name in `__init__.pyi` is imported on first use, so that the scores load without OpenCV.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
