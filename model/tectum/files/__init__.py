"""Files of no one engine: safe outputs, folders, the cache, the model file, tables, plots, MP4."""
