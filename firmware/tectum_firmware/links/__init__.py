"""The ways to reach a board, a file each. `url` picks one, and `link` says what they must do."""
