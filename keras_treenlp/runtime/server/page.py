"""The page on which a sentence's tree follows the typing."""

import base64
import hashlib
from collections.abc import Callable, Mapping, Sequence
from html import escape
from importlib import resources
from string import Template
from typing import Any

from keras_treenlp.drawing.explanation import Explanation
from keras_treenlp.drawing.svg import LINE_WIDTH
from keras_treenlp.drawing.text import PAGE_HEAD
from keras_treenlp.errors import InputError
from keras_treenlp.runtime.server.rows import read_texts

Explain = Callable[[list[str]], list[Explanation]]
_FILES = resources.files(__package__)
_SCRIPT = (_FILES / "page.js").read_text(encoding="utf-8")
_DIGEST = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
POLICY = (
    f"default-src 'none'; script-src 'sha256-{_DIGEST}'; style-src 'unsafe-inline'; "
    "connect-src 'self'; img-src data:"
)
"""The browser runs no script but ours, and loads nothing from elsewhere."""


def render(name: str, signatures: Sequence[str], can_explain: bool) -> str:
    return Template((_FILES / "page.html").read_text(encoding="utf-8")).substitute(
        head=PAGE_HEAD,
        name=escape(name),
        signatures=escape(", ".join(signatures)),
        mode="explains" if can_explain else "predicts",
        script=f"<script>{_SCRIPT}</script>" if can_explain else "",
    )


def draw(explain: Explain, request: Mapping[str, Any]) -> dict[str, str]:
    """Answers the page's script: from a `text` and a `width` in pixels to `html`."""
    text, width = request.get("text"), request.get("width", LINE_WIDTH)
    if not isinstance(text, str) or not isinstance(width, int):
        raise InputError('Send a string and an integer, as in {"text": "Not bad.", "width": 600}.')
    if error := read_texts([text]).errors[0]:
        raise InputError(error)
    return {"html": explain([text.strip()])[0].to_html(width) if text.strip() else ""}
