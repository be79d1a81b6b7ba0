"""The JSON that GitHub gives for each record."""
