"""The rows of `benchmarks.speed`, a group to a file."""
