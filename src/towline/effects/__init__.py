"""Carries out what `core` decides, with the rooms below. An effect may run twice, so each looks before it acts."""
