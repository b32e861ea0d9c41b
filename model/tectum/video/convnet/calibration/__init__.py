"""What the quantiser learns from sample inputs: the range of each map, and how to round weights."""
