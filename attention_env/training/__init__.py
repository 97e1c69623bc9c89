"""Learning where to look: the Stable-Baselines3 adapter, the set network, `train` and the export to ONNX.

Each name in `__init__.pyi` is imported on first use, because torch and Stable-Baselines3 take seconds to load.
"""

import lazy_loader

from attention_env.common.errors import needing_extra

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = needing_extra("train")(_load)
