"""The whole-frame detector: its networks, what they should answer, and their training."""
