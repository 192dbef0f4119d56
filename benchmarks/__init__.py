"""Measurements behind the figures in the docs. Each runs as `python -m benchmarks.NAME --help`."""
