"""The validated `towline.toml`."""
