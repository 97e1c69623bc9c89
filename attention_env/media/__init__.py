"""Pictures and videos on disk, read and written one frame at a time.

A frame is an RGB uint8 array of shape (height, width, 3).
"""

from attention_env.media.images import IMAGE_SUFFIXES, Frame, read_image, write_image
from attention_env.media.reader import Frames, open_frames
from attention_env.media.writer import VIDEO_SUFFIXES, refuse_inputs, video_writer

__all__ = [
    "IMAGE_SUFFIXES",
    "VIDEO_SUFFIXES",
    "Frame",
    "Frames",
    "open_frames",
    "read_image",
    "refuse_inputs",
    "video_writer",
    "write_image",
]
