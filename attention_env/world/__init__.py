"""The truth: targets and scenery, simulated or recorded, and the frames that a camera would see."""
