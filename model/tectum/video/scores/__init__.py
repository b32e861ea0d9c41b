"""Found boxes against true ones: their matching, the Neovision2 scores, and curves."""
