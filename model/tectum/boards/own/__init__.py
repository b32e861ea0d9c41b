"""A user's own board, from a TOML file. The files beside this one are examples, known by name."""
