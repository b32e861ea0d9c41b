"""Preset `scene`: the event filters, the frame maker and the ConvNet accelerator in one design."""
