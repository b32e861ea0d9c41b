"""PCA-RECT: object recognition and detection for event cameras."""
