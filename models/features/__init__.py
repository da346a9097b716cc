"""Numbers that describe a candidate. Nothing here imports torch."""

from ccladder.models.features.table import combine, describe

__all__ = ["combine", "describe"]
