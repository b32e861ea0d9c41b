"""Preset `scene`: events become frames of counts, in which the ConvNet finds every object."""
