"""Images in; saliency maps, blobs and fixations out. It knows nothing of environments."""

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
