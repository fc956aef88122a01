"""Matplotlib figures. Import these inside functions, so that only plotting loads it."""
