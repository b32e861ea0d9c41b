"""The `tectum` command: its arguments and its printing. The work is done behind the front door."""
