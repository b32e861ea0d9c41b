"""The exact arithmetic of PCA-RECT, a file for each stage, named as its block in the gateware."""
