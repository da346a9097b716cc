"""Errors whose message is meant for the user."""


class CcladderError(Exception):
    """Something went wrong, and the message says what in the user's terms."""


class InputError(CcladderError, ValueError):
    """A file, option or name given by the user cannot be used."""
