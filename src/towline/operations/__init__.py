"""The views and commands that the command line, the terminal UI and the dashboard share."""
