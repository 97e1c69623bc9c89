"""Images in; saliency maps, blobs and fixations out. It knows nothing of environments."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from attention_env.vision.arrays import rescale_points, resize
    from attention_env.vision.blobs import Blobs, find_blobs, otsu_threshold, own_threshold
    from attention_env.vision.detector import Detections, MotionDetector
    from attention_env.vision.gaze import WinnerTakeAll, foveate, scanpath
    from attention_env.vision.model import SaliencyModel
    from attention_env.vision.models import MODELS, saliency_model
    from attention_env.vision.scores import PrecisionRecall, edit_distance, precision_recall, scanpath_distance

__all__ = [
    "MODELS",
    "Blobs",
    "Detections",
    "MotionDetector",
    "PrecisionRecall",
    "SaliencyModel",
    "WinnerTakeAll",
    "edit_distance",
    "find_blobs",
    "foveate",
    "otsu_threshold",
    "own_threshold",
    "precision_recall",
    "rescale_points",
    "resize",
    "saliency_model",
    "scanpath",
    "scanpath_distance",
]


def __getattr__(name: str) -> object:
    """Import on first use, lightest module first, so that the scores load without OpenCV."""
    if name in __all__:
        for part in ("scores", "arrays", "blobs", "gaze", "models", "detector"):
            module = import_module(f"{__name__}.{part}")
            if hasattr(module, name):
                return globals().setdefault(name, getattr(module, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
