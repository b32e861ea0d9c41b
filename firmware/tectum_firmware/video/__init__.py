"""Video with NumPy alone: from raw frames to the objects that a whole-frame network finds."""
