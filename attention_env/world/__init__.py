"""The truth: motion, events, recorded trajectories and occlusion."""
