"""What the scheduler runs: housekeeping and recurring tasks."""
