"""The host's part of a whole-frame detector: from its maps to objects, and from those to tracks."""
