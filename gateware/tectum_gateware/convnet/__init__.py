"""The ConvNet accelerator."""
