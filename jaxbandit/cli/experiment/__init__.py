"""From an experiment file to a folder of results."""
