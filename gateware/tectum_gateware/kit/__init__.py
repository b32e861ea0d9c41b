"""What goes beside `tectum_core.v`: headers, a test bench, a C example, and a FuseSoC file."""
