"""Imitations of the outside world, for trying Towline without GitHub or a paid model."""
