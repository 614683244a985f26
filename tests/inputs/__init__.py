"""Small made-up files in the forms that users bring."""

from pathlib import Path

INPUTS = Path(__file__).parent
