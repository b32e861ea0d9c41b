"""The ConvNet from a trained network to its integer form, and on to the accelerator's ROMs."""
