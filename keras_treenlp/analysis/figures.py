"""A tally as plain values: what `treenlp drivers --json` prints."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from keras_treenlp.analysis.choosing import Driver
from keras_treenlp.analysis.tally import Count, Tally

Figures = dict[str, Any]
_MOST_WORDINGS, _MOST_STANDING_OUT = 5, 3
_LEAST_RATIO, _LEAST_ROWS = 1.5, 5
_CHANCE = 0.05  # that any phrase stands out where the groups do not differ


def describe(
    tally: Tally, names: Sequence[str], by: str | None, top: int, min_count: int
) -> Figures:
    """`names` are those of the classes."""
    groups = [group for group, _ in tally.rows.most_common() if group is not None]
    least_errors, classes = _least_errors(tally), []
    for side, name in enumerate(names):
        found = zip(tally.drivers[side], tally.phrases[side], strict=True)
        listed = [(driver, count) for driver, count in found if count.rows >= min_count][:top]
        listed.sort(key=lambda pair: -pair[1].rows)
        drivers = [_driver(driver, count, groups) for driver, count in listed]
        classes.append({"name": name, "count": tally.classes[side].total(), "drivers": drivers})
    aspects = [_aspect(aspect, counts, names, groups) for aspect, counts in tally.aspects.items()]
    return {
        "rows": tally.rows.total(),
        "neutral": tally.classes[None].total(),
        "classes": classes,
        "aspects": sorted(aspects, key=lambda each: -each["count"]),
        "by": by,
        "groups": [_group(group, tally, names, least_errors) for group in groups],
    }


def _driver(driver: Driver, count: Count, groups: Sequence[str]) -> Figures:
    return {
        "phrase": driver.phrase,
        "count": count.rows,
        "strength": driver.strength,
        "wordings": dict(count.wordings.most_common(_MOST_WORDINGS)),
        "examples": count.examples,
        "groups": {group: count.by_group[group] for group in groups},
    }


def _aspect(
    aspect: str, counts: Mapping[int | None, Count], names: Sequence[str], groups: Sequence[str]
) -> Figures:
    def in_group(group: str) -> Figures:
        return _shares({side: count.by_group[group] for side, count in counts.items()}, names)

    return {
        "aspect": aspect,
        **_shares({side: count.rows for side, count in counts.items()}, names),
        "examples": {name: counts[at].examples for at, name in enumerate(names) if at in counts},
        "groups": {group: in_group(group) for group in groups},
    }


def _shares(counts: Mapping[int | None, int], names: Sequence[str]) -> Figures:
    return {
        "count": sum(counts.values()),
        "neutral": counts.get(None, 0),
        "classes": {name: counts.get(side, 0) for side, name in enumerate(names)},
    }


def _group(group: str, tally: Tally, names: Sequence[str], least_errors: float) -> Figures:
    found = sorted(_commoner_here(group, tally, names), key=lambda pair: -pair[0])
    return {
        "name": group,
        **_shares({side: rows[group] for side, rows in tally.classes.items()}, names),
        "count": tally.rows[group],  # A row may have several classes.
        "stands_out": [each for lead, each in found[:_MOST_STANDING_OUT] if lead >= least_errors],
    }


def _least_errors(tally: Tally) -> float:
    """The more phrases and groups are compared, the larger a lead must be (Bonferroni)."""
    phrases = sum(count.rows >= _LEAST_ROWS for counts in tally.phrases for count in counts)
    return -NormalDist().inv_cdf(_CHANCE / max(phrases * len(tally.rows), 1))


def _commoner_here(
    group: str, tally: Tally, names: Sequence[str]
) -> Iterator[tuple[float, Figures]]:
    """The phrases that are commoner in the group than elsewhere, each with its `_lead`."""
    size, all_rows = tally.rows[group], tally.rows.total()
    others = all_rows - size
    for name, drivers, counts in zip(names, tally.drivers, tally.phrases, strict=True):
        for driver, count in zip(drivers, counts, strict=True):
            if (here := count.by_group[group]) < _LEAST_ROWS or not others:
                continue
            elsewhere = count.rows - here
            if here / size >= _LEAST_RATIO * elsewhere / others:
                phrase = {"phrase": driver.phrase, "class": name, "count": here}
                phrase |= {"share": here / size, "share_elsewhere": elsewhere / others}
                yield _lead([[here, size - here], [elsewhere, others - elsewhere]]), phrase


def _lead(table: list[list[int]]) -> float:
    """In standard errors, by the G-test, which suits small counts better than a z-test does."""
    found = np.array(table, float)
    expected = np.outer(found.sum(axis=1), found.sum(axis=0)) / found.sum()
    occurs = found > 0
    return float(np.sqrt(2 * found[occurs] @ np.log(found[occurs] / expected[occurs])))
