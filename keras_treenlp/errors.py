"""The error for mistakes that a user can correct."""


class InputError(ValueError):
    """Bad data, settings or paths. The message says where, why and what to do next."""


def error_at(source: str, line: int, problem: object) -> InputError:
    """The error for a problem on one line of a file."""
    return InputError(f"{source}, line {line}: {problem}")


def shorten(text: str) -> str:
    """Quotes a user's text for a message: brief, and with control characters spelled out."""
    return repr(text if len(text) <= 40 else text[:40] + "...")
