"""What the video engine reads: frames, pictures, labels, and data sets of them."""
