"""Comparisons, sweeps, storage and plots; logs and recommendations."""
