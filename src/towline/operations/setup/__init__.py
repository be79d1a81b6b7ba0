"""What comes before the daemon: writing the settings, checking the machine, making the labels, and the demo."""
