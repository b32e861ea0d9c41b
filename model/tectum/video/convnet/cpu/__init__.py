"""The integer network on the CPU, which gives the accelerator's bits."""
