"""Structures, file readers, units, properties and levels of theory."""
