"""Writes a workbook of made-up hotel reviews, for docs/tutorial.md.

    python examples/hotel_reviews.py reviews.xlsx

Each hotel has a weak point of its own, and a few verdicts are wrong on purpose.
"""

import random
import sys
from collections.abc import Iterator
from datetime import date, timedelta

from openpyxl import Workbook

# Each entry has several ways to say one thing.
STAFF = ["the staff were rude", "rude staff at the desk", "we found the staff very rude"]
DIRT = ["the bathroom was dirty", "a dirty bathroom", "our bathroom was really dirty"]
WIFI = ["the wifi was useless", "useless wifi", "the wifi is just useless in the evening"]
COMPLAINTS = [
    *(STAFF, DIRT, WIFI),
    ["the room was noisy", "a very noisy room", "noisy rooms on the street side"],
    ["the bed was uncomfortable", "uncomfortable beds", "the beds are so uncomfortable"],
    ["the breakfast was not good", "breakfast wasn't very good"],
    ["it was a waste of money", "what a waste of money"],
    ["the coffee was terrible", "terrible coffee"],
]
PRAISE = [
    ["the staff were friendly", "very friendly staff", "the staff are so friendly"],
    ["the location is great", "great location", "a great location near the old town"],
    ["the breakfast was delicious", "delicious breakfast", "we had a delicious breakfast"],
    ["the bed was comfortable", "comfortable beds", "the beds are really comfortable"],
    ["the view was beautiful", "beautiful views from the roof", "a beautiful view"],
    ["the room was lovely", "a lovely room", "lovely rooms"],
    ["the coffee was not bad at all", "the coffee wasn't bad"],
    ["I would highly recommend it", "highly recommended"],
]
ASIDES = [
    *("We stayed for two nights.", "I was here for work.", "We came by train."),
    *("This was our second visit.", "We arrived on a Friday.", "I booked by phone."),
]
# The share of unhappy guests, and what they mostly complain of.
HOTELS = {"Harbour": (0.25, WIFI), "Station": (0.55, STAFF), "Old Mill": (0.35, DIRT)}
WRONG_VERDICTS = 0.01


def review(generator: random.Random, is_happy: bool, weak_point: list[str]) -> str:
    def remark(is_praise: bool) -> str:
        if not is_praise and generator.random() < 0.4:
            return generator.choice(weak_point)
        things = PRAISE if is_praise else COMPLAINTS
        (ways,) = generator.choices(things, weights=range(len(things) + 2, 2, -1))
        return generator.choice(ways)

    main, second, opposite = remark(is_happy), remark(is_happy), remark(not is_happy)
    forms = [[main], [main, second], [f"{main}, and {second}"], [f"{opposite}, but {main}"]]
    parts = generator.choice(forms if main != second else forms[:1])
    sentences = [f"{part[0].upper()}{part[1:]}." for part in parts]
    return " ".join([*generator.sample(ASIDES, generator.randint(0, 1)), *sentences])


def rows(count: int, seed: int = 0) -> Iterator[list[object]]:
    """The header, and then the reviews."""
    generator = random.Random(seed)
    yield ["Date", "Hotel", "Review", "Verdict"]
    for number in range(count):
        hotel = generator.choice(list(HOTELS))
        unhappy_share, weak_point = HOTELS[hotel]
        is_happy = generator.random() > unhappy_share
        text = review(generator, is_happy, weak_point)
        verdict = "happy" if is_happy != (generator.random() < WRONG_VERDICTS) else "unhappy"
        yield [date(2025, 1, 1) + timedelta(number * 365 // count), hotel, text, verdict]


def main(path: str) -> None:
    workbook = Workbook()
    for row in rows(600):
        workbook.active.append(row)
    workbook.save(path)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "reviews.xlsx")
