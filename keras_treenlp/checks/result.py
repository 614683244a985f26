"""What a check gives back."""

import dataclasses
import html
import math
import re
import textwrap
from dataclasses import dataclass, field
from typing import Any

from keras_treenlp.drawing.text import printable

_WIDTH = 100


@dataclass(frozen=True)
class Finding:
    """One line of a result.

    Attributes:
        name: What was looked at.
        passed: None for a remark, which neither passes nor fails.
        text: What was seen.
        value: The number behind `text`, if there is one.
        advice: What to change if it failed.
    """

    name: str
    passed: bool | None
    text: str
    value: float | None = None
    advice: str = ""

    @property
    def verdict(self) -> str:
        return {True: "ok", False: "FAILED", None: "note"}[self.passed]


@dataclass(frozen=True, repr=False)
class CheckResult:
    """True if the check passed. `result[name]` gives the finding of that name.

    Attributes:
        title: Which check this is.
        findings: One per weight or property.
        curves: Measurements to plot, by name.
    """

    title: str
    findings: list[Finding]
    curves: dict[str, list[float]] = field(default_factory=dict)

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.passed is False]

    @property
    def passed(self) -> bool:
        return not self.failures and any(finding.passed for finding in self.findings)

    @property
    def advice(self) -> list[str]:
        """What to change, for the findings that failed."""
        return list(dict.fromkeys(finding.advice for finding in self.failures if finding.advice))

    def __bool__(self) -> bool:
        return self.passed

    def __getitem__(self, name: str) -> Finding:
        return {finding.name: finding for finding in self.findings}[name]

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON. A number that is not finite becomes None."""
        findings = [dataclasses.asdict(f) | {"value": _finite(f.value)} for f in self.findings]
        for finding in findings:
            del finding["advice"]
        curves = {name: list(map(_finite, values)) for name, values in self.curves.items()}
        return {"passed": self.passed, "findings": findings, "advice": self.advice, **curves}

    @property
    def _heading(self) -> str:
        return f"{self.title}: {'passed' if self.passed else 'FAILED'}"

    def __repr__(self) -> str:
        width = max((len(finding.name) for finding in self.findings), default=0)
        lines = [printable(self._heading)]
        for finding in self.findings:
            lines += _wrapped(f"  {finding.verdict:<6}  {finding.name:<{width}}  ", finding.text)
        for advice in self.advice:
            lines += _wrapped("  -> ", advice)
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        left = '<td style="text-align:left">'
        colours = {True: "#2e8540", False: "#d83933", None: "gray"}
        rows = "".join(
            f'<tr>{left}<b style="color:{colours[f.passed]}">{f.verdict}</b></td>'
            f"{left}{html.escape(f.name)}</td>{left}{html.escape(f.text)}</td></tr>"
            for f in self.findings
        )
        advice = "".join(f"<p>{html.escape(text)}</p>" for text in self.advice)
        return f"<div><b>{html.escape(self._heading)}</b><table>{rows}</table>{advice}</div>"


def describe_error(error: Exception) -> str:
    """The cause in one line, without the call details that Keras puts around it."""
    message = re.sub(r"\x1b\[\d+m|Exception encountered when calling .*", "", str(error))
    message = message.partition("Arguments received by")[0]
    return f"{type(error).__name__}: {textwrap.shorten(message, 400, placeholder=' ...')}"


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _wrapped(start: str, text: str) -> list[str]:
    start = printable(start)
    width = max(_WIDTH, len(start) + 40)
    indent = " " * len(start)
    return textwrap.wrap(printable(text), width, initial_indent=start, subsequent_indent=indent)
