"""The ConvNet accelerator's blocks. `accelerator` joins them, and they pass on `payloads`."""
