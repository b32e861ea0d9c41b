"""What Tectum does to Yosys's netlist before it is routed, and the rules that it is held to."""
