"""The event engine, a block for each stage. `engine` joins them, and `pipeline` is their base."""
