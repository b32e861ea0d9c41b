"""`tectum verify`: the simulated RTL beside the exact model, for each engine."""
