"""What the demo is made of: a sample project, a script for the model, a maintainer to play and a screen."""
