"""Pictures and videos on disk, read and written one frame at a time.

A frame is an RGB uint8 array of shape (height, width, 3).
"""

from attention_env.media.frames import Frames, open_frames
from attention_env.media.images import IMAGE_SUFFIXES, MAX_PIXELS, Frame, read_image, write_image
from attention_env.media.writer import FOLDER_FPS, VIDEO_SUFFIXES, refuse_inputs, video_writer

__all__ = [
    "FOLDER_FPS",
    "IMAGE_SUFFIXES",
    "MAX_PIXELS",
    "VIDEO_SUFFIXES",
    "Frame",
    "Frames",
    "open_frames",
    "read_image",
    "refuse_inputs",
    "video_writer",
    "write_image",
]
