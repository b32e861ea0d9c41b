"""The host's half of NEOVUS: from frames to candidate boxes, by their form and their motion."""
