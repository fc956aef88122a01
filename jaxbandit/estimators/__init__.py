"""Bid summaries, reward estimates and confidence bounds."""
