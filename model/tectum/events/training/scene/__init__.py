"""Training preset `scene`: the recordings, the frames that are composed of them, and the preset."""
