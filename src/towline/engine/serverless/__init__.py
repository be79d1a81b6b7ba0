"""Running with no server: in GitHub Actions, where the state travels in a git ref."""
