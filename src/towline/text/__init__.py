"""Cleans text on its way in and out. Nothing is imported here, so that the command line starts fast."""
