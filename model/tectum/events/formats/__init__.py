"""One module per event file format. Each has `probe(path, hints) -> Source`."""
