"""A tally as plain values: what `treenlp drivers --json` prints."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from keras_treenlp.analysis.choosing import Driver
from keras_treenlp.analysis.tally import Count, Tally

Figures = dict[str, Any]
_MOST_WORDINGS, _MOST_STANDING_OUT = 5, 3
# Many phrases are tried in each group, so two standard errors would often be chance.
_LEAST_ERRORS, _LEAST_RATIO, _LEAST_ROWS = 3.0, 1.5, 5


def describe(
    tally: Tally, names: Sequence[str], by: str | None, top: int, min_count: int
) -> Figures:
    """`names` are those of the classes."""
    groups = [group for group, _ in tally.rows.most_common() if group is not None]
    classes = []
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
        "groups": [_group(group, tally, names) for group in groups],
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


def _group(group: str, tally: Tally, names: Sequence[str]) -> Figures:
    standing_out = sorted(_standing_out(group, tally, names), key=lambda pair: -pair[0])
    return {
        "name": group,
        **_shares({side: rows[group] for side, rows in tally.classes.items()}, names),
        "count": tally.rows[group],  # A row may have several classes.
        "stands_out": [phrase for _, phrase in standing_out[:_MOST_STANDING_OUT]],
    }


def _standing_out(
    group: str, tally: Tally, names: Sequence[str]
) -> Iterator[tuple[float, Figures]]:
    """The phrases that are clearly commoner here than elsewhere, each with its standard errors."""
    size, others = _here_and_elsewhere(tally.rows, group)
    for name, drivers, counts in zip(names, tally.drivers, tally.phrases, strict=True):
        for driver, count in zip(drivers, counts, strict=True):
            here, elsewhere = _here_and_elsewhere(count.by_group, group)
            if here < _LEAST_ROWS or not others or here / size < _LEAST_RATIO * elsewhere / others:
                continue
            pooled = (here + elsewhere) / (size + others)
            error = (pooled * (1 - pooled) * (1 / size + 1 / others)) ** 0.5
            if (errors := (here / size - elsewhere / others) / error) >= _LEAST_ERRORS:
                phrase = {"phrase": driver.phrase, "class": name, "count": here}
                yield errors, phrase | {"share": here / size, "share_elsewhere": elsewhere / others}


def _here_and_elsewhere(counts: Counter[str | None], group: str) -> tuple[int, int]:
    return counts[group], counts.total() - counts[group]
