"""Minima of an energy surface, and their vibrations."""
