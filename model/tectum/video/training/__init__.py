"""Training a video model from boxed clips and stills."""
