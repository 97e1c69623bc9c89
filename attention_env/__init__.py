"""A Gymnasium environment for deciding where to look when tracking many targets.

Importing the package registers its environments. The names in `__init__.pyi` are imported on first use.
"""

import lazy_loader

from attention_env.registration import register_environments

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_environments()
