"""OpenCode 2, driven over its HTTP API."""
