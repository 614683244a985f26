"""Reads `slow.txt`."""

from pathlib import Path

LINES = Path(__file__).with_suffix(".txt").read_text().splitlines()
RULES = [line for line in LINES if line and not line.startswith("#")]


def is_slow(test_id):
    """The last rule that fits decides."""
    fitting = [rule for rule in RULES if test_id.startswith(rule.removeprefix("!"))]
    return bool(fitting) and not fitting[-1].startswith("!")
