"""The ticket and every decision about it. Nothing here does I/O, reads a clock or rolls dice."""
