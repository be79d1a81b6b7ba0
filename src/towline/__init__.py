"""Towline takes an issue to a verified, reviewed, merged pull request."""
