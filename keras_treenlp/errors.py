"""The error for mistakes that a user can correct."""


class InputError(ValueError):
    """Bad data, settings or paths. The message says where, why and what to do next."""
