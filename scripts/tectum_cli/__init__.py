"""The `tectum` command: arguments and printing."""
