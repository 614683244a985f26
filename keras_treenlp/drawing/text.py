"""A user's text, made fit to show."""

# Emoji and some scripts need the joiners.
_JOINERS = "\u200c\u200d"
# The empty icon keeps a browser from asking for one.
PAGE_HEAD = """<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><link rel="icon" href="data:,">
<meta name="viewport" content="width=device-width, initial-scale=1">"""


def printable(text: str) -> str:
    """Spells out the characters that would steer a terminal or vanish on a page."""
    return "".join(
        each if each.isprintable() or each in _JOINERS else ascii(each)[1:-1] for each in text
    )


def one_line(text: str, width: int | None = None) -> str:
    """Printable, with single spaces, and with its middle left out if it is past `width`."""
    text = " ".join(text.split())
    if width is not None and len(text) > width:
        half = max(width - 3, 2) // 2
        text = f"{text[:half].rstrip()} … {text[-half:].lstrip()}"
    return printable(text)
