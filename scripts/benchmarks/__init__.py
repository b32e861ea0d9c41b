"""Every figure in the docs, measured anew. `make bench` runs them."""
