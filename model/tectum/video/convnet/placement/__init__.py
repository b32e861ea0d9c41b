"""Where a network's work goes: its passes over the tiles, their pixels, and its memory."""
