"""The error for mistakes that a user can correct."""


class InputError(ValueError):
    """Bad data, settings or paths. The message says where, why and what to do next."""


class CountedInRows(str):
    """The name of a source that has rows and no lines, such as a workbook."""


def place_at(source: str, line: int) -> str:
    """What messages call a line of a file. Line 0 is the whole file."""
    unit = "row" if isinstance(source, CountedInRows) else "line"
    return f"{source}, {unit} {line}" if line else source


def error_at(source: str, line: int, problem: object) -> InputError:
    """The error for a problem on one line of a file."""
    return InputError(f"{place_at(source, line)}: {problem}")


def shorten(text: str) -> str:
    """Quotes a user's text for a message: brief, and with control characters spelled out."""
    return repr(text if len(text) <= 40 else text[:40] + "...")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
