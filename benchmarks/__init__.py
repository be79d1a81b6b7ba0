"""Measurements of the whole product. `python -m benchmarks` prints the table."""
