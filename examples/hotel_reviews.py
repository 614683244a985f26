"""Writes a workbook of made-up hotel reviews, for docs/tutorial.md.

    python examples/hotel_reviews.py reviews.xlsx

Each hotel has a weak point of its own, and a few verdicts are wrong on purpose.
"""

import random
import sys
from collections.abc import Iterator
from datetime import date, timedelta

from openpyxl import Workbook

# Several ways to say each thing. The first things are said most often.
COMPLAINTS = {
    "staff": ["the staff were rude", "rude staff at the desk", "we found the staff very rude"],
    "bathroom": ["the bathroom was dirty", "a dirty bathroom", "our bathroom was really dirty"],
    "wifi": ["the wifi was useless", "useless wifi", "the wifi is just useless in the evening"],
    "room": ["the room was noisy", "a very noisy room", "noisy rooms on the street side"],
    "bed": ["the bed was uncomfortable", "uncomfortable beds", "the beds are so uncomfortable"],
    "breakfast": ["the breakfast was not good", "breakfast wasn't very good"],
    "stay": ["it was a waste of money", "what a waste of money"],
    "coffee": ["the coffee was bad", "bad coffee"],
}
PRAISE = {
    "staff": ["the staff were friendly", "very friendly staff", "the staff are so friendly"],
    "location": ["the location is great", "great location", "a great location near the old town"],
    "breakfast": ["the breakfast was delicious", "we had a delicious breakfast"],
    "bed": ["the bed was comfortable", "comfortable beds", "the beds are really comfortable"],
    "view": ["the view was beautiful", "beautiful views from the roof", "a beautiful view"],
    "room": ["the room was lovely", "a lovely room", "lovely rooms"],
    "coffee": ["the coffee was not bad at all", "the coffee wasn't bad"],
    "stay": ["we loved our stay", "I really loved my stay"],
}
ASIDES = [
    *("We stayed for two nights.", "I was here for work.", "We came by train."),
    *("This was our second visit.", "We arrived on a Friday.", "I booked by phone."),
]
# The share of unhappy guests, and what they mostly complain of.
HOTELS = {"Harbour": (0.25, "wifi"), "Station": (0.55, "staff"), "Old Mill": (0.35, "bathroom")}
WRONG_VERDICTS = 0.01


def review(generator: random.Random, is_happy: bool, weak_point: str) -> str:
    named: set[str] = set()

    def remark(is_praise: bool) -> str:
        ways = PRAISE if is_praise else COMPLAINTS
        weights = {thing: 10 - at for at, thing in enumerate(ways) if thing not in named}
        if not is_praise and weak_point in weights:
            weights[weak_point] *= 5
        (thing,) = generator.choices(list(weights), list(weights.values()))
        named.add(thing)
        return generator.choice(ways[thing])

    main, second, opposite = remark(is_happy), remark(is_happy), remark(not is_happy)
    forms = [[main], [main, second], [f"{main}, and {second}"], [f"{opposite}, but {main}"]]
    sentences = [f"{part[0].upper()}{part[1:]}." for part in generator.choice(forms)]
    return " ".join([*generator.sample(ASIDES, generator.randint(0, 1)), *sentences])


def rows(count: int) -> Iterator[list[object]]:
    """The header, and then the reviews."""
    generator = random.Random(0)
    yield ["Date", "Hotel", "Review", "Verdict"]
    for number in range(count):
        hotel = generator.choice(list(HOTELS))
        unhappy_share, weak_point = HOTELS[hotel]
        is_happy = generator.random() > unhappy_share
        text = review(generator, is_happy, weak_point)
        verdict = "good" if is_happy != (generator.random() < WRONG_VERDICTS) else "bad"
        yield [date(2025, 1, 1) + timedelta(number * 365 // count), hotel, text, verdict]


def main(path: str) -> None:
    workbook = Workbook()
    for row in rows(600):
        workbook.active.append(row)
    workbook.save(path)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "reviews.xlsx")
