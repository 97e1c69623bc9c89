"""The saliency models by name."""

from typing import Any

from attention_env.common.errors import InputError
from attention_env.vision.conspicuity import Conspicuity
from attention_env.vision.hsv import Hsv
from attention_env.vision.itti import Itti
from attention_env.vision.model import SaliencyModel
from attention_env.vision.motion import Motion

MODELS: dict[str, type[SaliencyModel[Any]]] = {"itti": Itti, "hsv": Hsv, "motion": Motion, "conspicuity": Conspicuity}


def saliency_model(name: str, /, **settings: Any) -> SaliencyModel[Any]:
    """Build "itti", "hsv", "motion" or "conspicuity". Call the model on an RGB uint8 frame for its map."""
    if name not in MODELS:
        raise InputError(f"Unknown saliency model {name!r}. Choose from {', '.join(MODELS)}.")
    return MODELS[name](**settings)
