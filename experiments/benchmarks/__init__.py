"""Benchmarks. Each module prints a Markdown table of ratios measured within one run."""
