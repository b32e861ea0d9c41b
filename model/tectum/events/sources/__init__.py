"""Events as they happen: from cameras, network streams, pipes and programs."""
