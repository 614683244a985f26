"""Runs a parser over any number of texts, in batches of bounded size."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain, combinations, compress

from keras_treenlp.errors import InputError, shorten
from keras_treenlp.text.flat_parser import AnyParser, FlatParser, ParsedTexts
from keras_treenlp.text.flat_tokenizer import Words, opens_sentence, split_texts
from keras_treenlp.text.tokens import within_limit
from keras_treenlp.trees.grouping import node_batches
from keras_treenlp.trees.texts import MAX_TOKENS, Example, LocatedTree, Place, Text, TooLong
from keras_treenlp.trees.transforms import with_root_label
from keras_treenlp.trees.tree import Tree, from_rows

# A token has at least one character, so this also caps a batch's tokens.
_BATCH_CHARACTERS = 32_768
_LOW_FAMILIARITY = 0.6
_WORDS_TO_JUDGE = 3
_Span = tuple[int, int]  # the first and the last token
_Labels = dict[_Span, str | None]


def parse_examples(
    examples: Iterable[Example],
    parser: AnyParser,
    too_long: TooLong = "refuse",
    stalled: Callable[[], bool] = lambda: False,
) -> Iterator[LocatedTree]:
    """Parses the texts and passes the trees on, in order. `stalled` is as in `node_batches`."""
    warned, flat = False, parser.flat()
    for batch in example_batches(examples, too_long, stalled):
        texts = [each for each in batch if isinstance(each, Text)]
        words = split_texts([each.text for each in texts], flat.reads_escapes)
        warned = warned or warn_if_foreign(flat, chain(*(each.tokens for each in words)))
        parsed = _located_trees(texts, words, flat)
        yield from (next(parsed) if isinstance(each, Text) else each for each in batch)


def parse_flat(texts: Sequence[Text], parser: AnyParser, warn: bool = True) -> ParsedTexts:
    """The trees of one batch of `checked_texts` as arrays, which is faster than making `Tree`s."""
    flat = parser.flat()
    words = split_texts([each.text for each in texts], flat.reads_escapes)
    if warn:
        warn_if_foreign(flat, chain(*(each.tokens for each in words)))
    return _bracket(_labels_of(texts, words, flat), words, flat)


def parse_words(
    sentences: Iterable[Sequence[str]], parser: AnyParser, find_sentences: bool = False
) -> Iterator[Tree]:
    """Parses each list of words as one sentence, or with `find_sentences` as a text."""
    warned, flat = False, parser.flat()
    for batch in node_batches(
        sentences, _BATCH_CHARACTERS // 4, size_of=lambda each: len(each) + 1
    ):
        if (longest := max(map(len, batch))) > MAX_TOKENS:
            raise InputError(f"A sentence has {longest:,} words. The limit is {MAX_TOKENS:,}.")
        rows = [list(words) or [""] for words in batch]
        warned = warned or warn_if_foreign(flat, chain(*rows))
        opens = [
            opens_sentence(words) if find_sentences else [True] + [False] * (len(words) - 1)
            for words in rows
        ]
        found = flat.parse(rows, opens).spans()
        yield from (_tree(spans, words, {}) for spans, words in zip(found, rows, strict=True))


def parse_anew(trees: Sequence[Tree], parser: AnyParser) -> Iterator[Tree]:
    """Parses the words of each tree as a text, and keeps only the label of its root."""
    found = parse_words((tree.tokens() for tree in trees), parser, find_sentences=True)
    return map(with_root_label, found, (tree.label for tree in trees))


def is_foreign(parser: FlatParser, tokens: Iterable[str]) -> bool:
    words = list(filter(str.isalpha, tokens))
    return len(words) >= _WORDS_TO_JUDGE and parser.familiarity(words) < _LOW_FAMILIARITY


def warn_if_foreign(parser: FlatParser, tokens: Iterable[str]) -> bool:
    """Says whether it warned."""
    if warns := is_foreign(parser, tokens):
        warnings.warn(
            "The parser knows few of these words, so the phrases that it finds will be poor. A "
            "model that is trained on such texts still labels them well as a whole. For better "
            "phrases in another language, pass --parser a file from `treenlp train --task parse`.",
            stacklevel=2,
        )
    return warns


def example_batches(
    examples: Iterable[Example], too_long: TooLong, stalled: Callable[[], bool] = lambda: False
) -> Iterator[list[Example]]:
    """As many at a time as the tokenizer and the parser should take."""
    return node_batches(within_limit(examples, too_long), _BATCH_CHARACTERS, stalled, _size)


def _size(example: Example) -> int:
    return len(example.text) + 1 if isinstance(example, Text) else len(example.tree.nodes())


def _located_trees(
    texts: list[Text], words: list[Words], parser: FlatParser
) -> Iterator[LocatedTree]:
    labels = _labels_of(texts, words, parser)
    found = _bracket(labels, words, parser).spans()
    for text, each, spans, wanted in zip(texts, words, found, labels, strict=True):
        places = [(each.starts[first], each.stops[last]) for first, last in spans]
        source, line, id, kept = text.place or Place("the text")
        tree = _tree(spans, each.tokens, wanted)
        sentence_starts = tuple(compress(each.starts, each.opens_sentence))
        yield LocatedTree(tree, source, line, id, text.text, places, sentence_starts, kept)


def _bracket(labels: list[_Labels], words: list[Words], parser: FlatParser) -> ParsedTexts:
    """Each labelled span becomes a node."""
    bonds = None
    if any(len(spans) > 1 for spans in labels):
        bonds = [_bonds(spans, len(each.tokens)) for spans, each in zip(labels, words, strict=True)]
    opens = [each.opens_sentence for each in words]
    return parser.parse([each.tokens for each in words], opens, bonds)


def _tree(spans: list[_Span], tokens: list[str], labels: _Labels) -> Tree:
    return from_rows(
        [
            (labels.get((a, b)), tokens[a] if a == b else None, None, None, 0 if a == b else 2)
            for a, b in spans
        ]
    )


def _labels_of(texts: Sequence[Text], words: list[Words], parser: FlatParser) -> list[_Labels]:
    pairs = zip(texts, words, strict=True)
    return [_labelled_spans(text, each, parser.reads_escapes) for text, each in pairs]


def _labelled_spans(text: Text, words: Words, reads_escapes: bool) -> _Labels:
    """The whole text, and its phrases at each place where their words stand."""
    labels: _Labels = {(0, len(words.tokens) - 1): text.label}
    if not text.phrases:
        return labels
    tokens = [token.casefold() for token in words.tokens]
    names = {}
    found = split_texts([phrase for phrase, _ in text.phrases], reads_escapes)
    for (phrase, label), each in zip(text.phrases, found, strict=True):
        wanted, size = [token.casefold() for token in each.tokens], len(each.tokens)
        starts = [at for at in range(len(tokens)) if tokens[at : at + size] == wanted]
        if not starts:
            raise InputError(
                f"{text.place}: the phrase {shorten(phrase)} is not in this sentence. Use its "
                "words as they stand there, and put an empty line before each new sentence."
            )
        end = 0
        for start in starts:
            if start >= end:
                end = start + size
                if labels.get(span := (start, end - 1)) not in (None, label):
                    raise InputError(f"{text.place}: {shorten(phrase)} has two labels. Keep one.")
                labels[span], names[span] = label, shorten(phrase)
    for left, right in combinations(sorted(names), 2):
        if left[0] < right[0] <= left[1] < right[1]:
            raise InputError(
                f"{text.place}: the phrases {names[left]} and {names[right]} overlap, so no tree "
                "holds both. Keep one, or let one contain the other."
            )
    return labels


def _bonds(spans: Iterable[_Span], size: int) -> list[int]:
    """For each token, how many of the spans hold both it and the next."""
    steps = [0] * size
    for first, last in spans:
        steps[first] += 1
        steps[last] -= 1
    return list(accumulate(steps))
