"""From candidates to objects: their chips, the networks and what they say, and links over time."""
