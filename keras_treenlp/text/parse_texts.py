"""`tn.parse`: trees for texts and for lists of words."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from keras_treenlp.errors import InputError
from keras_treenlp.io.reading import from_pandas
from keras_treenlp.presets import ENGLISH
from keras_treenlp.text.batches import parse_examples, parse_words
from keras_treenlp.text.stored_parsers import find_parser
from keras_treenlp.text.tokens import as_texts, within_limit
from keras_treenlp.trees import Text, Tree
from keras_treenlp.trees.texts import MAX_TOKENS, TooLong

if TYPE_CHECKING:
    from keras_treenlp.models.parser_lookup import ParserLike


def parse(
    texts: Iterable[str | Text | Sequence[str]],
    parser: "ParserLike" = ENGLISH,
    *,
    too_long: TooLong = "refuse",
) -> list[Tree]:
    """Gives a binary tree for each text. A `Text` puts its labels on its tree.

    Args:
        texts: Strings, `Text` objects, or lists of words, which count as one sentence each.
        parser: "english", "balanced", or a `TreeParser` or its file.
        too_long: What to do with a text of over 20,000 tokens: "refuse", "skip" or "truncate".
    """
    texts = from_pandas(texts, "optional")
    if isinstance(texts, Iterable) and not isinstance(texts, str) and not hasattr(texts, "shape"):
        texts = list(texts)
    split = {}
    if isinstance(texts, list):
        split = {at: each for at, each in enumerate(texts) if isinstance(each, list | tuple)}
        # In the place of words stands a text with as many tokens, to meet the same limit.
        texts = ["x " * len(split[at]) if at in split else each for at, each in enumerate(texts)]
    for at, words in split.items():
        if not all(isinstance(word, str) and word for word in words):
            raise InputError(f"texts[{at}] must hold words: strings that are not empty.")
    examples = as_texts(texts)
    indices = {each.place: at for at, each in enumerate(examples) if at in split}
    kept = [each for each in within_limit(examples, too_long) if isinstance(each, Text)]
    flat = find_parser(parser)
    from_words = parse_words(
        [split[indices[each.place]][:MAX_TOKENS] for each in kept if each.place in indices], flat
    )
    from_text = parse_examples([each for each in kept if each.place not in indices], flat)
    return [next(from_words) if each.place in indices else next(from_text).tree for each in kept]
