"""Recorded trajectories: reading them from the field's file formats, and fitting a scene to them."""

from attention_env.trajectories.columns import LAYOUTS
from attention_env.trajectories.reader import Trajectories, read_trajectories
from attention_env.trajectories.scene import SceneFit, fit_scene

__all__ = ["LAYOUTS", "SceneFit", "Trajectories", "fit_scene", "read_trajectories"]
