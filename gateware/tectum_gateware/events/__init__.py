"""The event engine, a block per stage."""
