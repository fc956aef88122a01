"""The protocols, `Observation`, pytrees and numeric helpers."""
