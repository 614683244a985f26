"""Learns words, their composition or their order from text without labels."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import keras

from keras_treenlp.cells import Cell
from keras_treenlp.data.census import Census
from keras_treenlp.data.corpus import Corpus, as_word_rows
from keras_treenlp.data.hold_out import hold_out_from_stream
from keras_treenlp.engine_names import AUTO, EngineName, checked_engine
from keras_treenlp.errors import InputError, shorten
from keras_treenlp.files import PathLike
from keras_treenlp.io.format_names import Format
from keras_treenlp.io.frames import is_frame
from keras_treenlp.io.options import ReadingOptions, split_options
from keras_treenlp.io.reading import from_pandas, iter_examples
from keras_treenlp.io.splits import available_splits
from keras_treenlp.models.backbone_builder import BackboneBuilder
from keras_treenlp.models.counted_words import set_from_counts
from keras_treenlp.models.language_model import LanguageModel
from keras_treenlp.models.parser_lookup import ParserLike, frozen_parser, get_parser
from keras_treenlp.models.rbm_pretraining import prepare_rbms
from keras_treenlp.models.transfer import Body, Init, Vectors
from keras_treenlp.models.unsupervised import TreeAutoencoder, WindowRanker, WordModel
from keras_treenlp.presets import ENGLISH
from keras_treenlp.text.batches import parse_examples
from keras_treenlp.text.parser import Parser
from keras_treenlp.training.recipe import Recipe, RecipeLike
from keras_treenlp.trees.texts import Example, LocatedTree, Place, Text, TooLong
from keras_treenlp.trees.tree import Tree

Texts: TypeAlias = PathLike | Iterable[str | Text | Tree]


class Job(NamedTuple):
    """What an objective is given: the texts, to be read once, and the parser to carry."""

    examples: Iterator[Example]
    dev: Iterator[Example] | None
    too_long: TooLong
    builder: BackboneBuilder
    parser: Parser | None


class Prepared(NamedTuple):
    """A model, the trees to fit it on unless it is done, and those that pick the best epoch."""

    model: WordModel
    train: Corpus | None = None
    dev: Corpus | None = None


class Objective(NamedTuple):
    """`body` is what its model takes from `init`. Its defaults are in `recipes/objectives`."""

    prepare: Callable[[Job], Prepared]
    body: Body = "any"
    uses_dev: bool = False


def pretrain(
    corpus: Texts,
    objective: str | None = None,
    cell: Cell | str | None = None,
    *,
    dev: Texts | None = None,
    vectors: Vectors = None,
    init: Init = None,
    recipe: RecipeLike = None,
    parser: ParserLike | None = None,
    format: Format | None = None,
    too_long: TooLong = "refuse",
    engine: EngineName = AUTO,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    verbose: Any = "auto",
    **settings: Any,
) -> WordModel:
    """Learns from text without labels, and gives a model to save or to pass as `init`.

    Args:
        corpus: A file of texts or trees, or any iterable of them. It is read once, and kept in
            temporary files rather than in memory. Labels are not read.
        objective: "cooccurrence" or "contrastive" for words, "autoencoder" for a cell too,
            "language_model" for a model that can also `score` and `rerank` texts, or "rbm" for
            the hidden layers of a tagger or of "feedforward".
        cell: The cell to train or, for words alone, the one whose width of word they get.
        dev: The texts that pick a language model's best epoch. By default the dev split of
            `corpus`, or else a tenth of it, up to 2,000 texts.
        parser: As in `tn.parse`, and so is `too_long`. A model carries the one that is named.
        format: That of the file, as in `tn.read_texts`.
        engine: As in `compile`.
        callbacks: As in `fit`, and so is `verbose`. Counting uses none of these three.
        **settings: How to read, as in `tn.train`, such as `columns` and `encoding`. Any other is a
            setting that beats `recipe`.

    The other arguments are as in `TreeClassifier.from_trees`.

    Example:
        words = tn.pretrain("reviews.txt", "cooccurrence")
        words.embed(["not bad"])  # [text, unit]
    """
    checked_engine(engine)
    settings |= {"vectors": vectors, "init": init, "recipe": recipe, "parser": parser}
    model, trees, held = prepare(
        corpus, objective, cell, dev=dev, format=format, too_long=too_long, **settings
    )
    if trees is not None:
        model.compile(engine=engine)
        model.fit(trees, validation_data=held, callbacks=callbacks, verbose=verbose)
    return model


def prepare(
    corpus: Texts,
    objective: str | None = None,
    cell: Cell | str | None = None,
    *,
    dev: Texts | None = None,
    vectors: Vectors = None,
    init: Init = None,
    recipe: RecipeLike = None,
    parser: ParserLike | None = None,
    format: Format | None = None,
    too_long: TooLong = "refuse",
    **settings: Any,
) -> Prepared:
    """All that `pretrain` does before `fit`."""
    reading, settings = split_options({**settings, "format": format})
    settings |= {"task": WordModel.task_name, "objective": objective}
    name = Recipe.resolve(recipe, **settings).objective
    if name is None:
        raise InputError(f"Name an objective: one of {', '.join(OBJECTIVES)}.")
    chosen, held = OBJECTIVES[name], None
    if dev is not None and not chosen.uses_dev:
        raise InputError(f"The objective {name} scores no held-out text. Leave out --dev (`dev`).")
    if dev is not None:
        held = _as_examples(dev, reading, "dev" if _has_dev_split(dev) else None)
    elif chosen.uses_dev and _has_dev_split(corpus):
        held = _as_examples(corpus, reading, "dev")
    builder = BackboneBuilder(cell, recipe, settings, vectors=vectors, init=init, body=chosen.body)
    carried = frozen_parser(parser or builder.transfer.parser)
    return chosen.prepare(Job(_as_examples(corpus, reading), held, too_long, builder, carried))


def _cooccurrence(job: Job) -> Prepared:
    builder = job.builder
    if builder.transfer.vectors is not None or builder.transfer.source is not None:
        raise InputError("Counting starts from nothing, so leave out `vectors` and `init`.")
    census = Census(Corpus(as_word_rows(job.examples, job.too_long)))
    embedding = builder.embedding(census.tokens)
    model = WordModel(embedding, builder.recipe, parser=job.parser)
    set_from_counts(model, census)
    return Prepared(model)


def _contrastive(job: Job) -> Prepared:
    builder, trees = job.builder, Corpus(as_word_rows(job.examples, job.too_long))
    embedding = builder.embedding(Census(trees).tokens)
    model = WindowRanker(embedding, builder.recipe, parser=job.parser)
    return Prepared(builder.finish(model), trees)


def _autoencoder(job: Job) -> Prepared:
    parsed = parse_examples(job.examples, job.parser or get_parser(ENGLISH), job.too_long)
    builder, trees = job.builder, Corpus(each.tree for each in parsed)
    embedding, encoder = builder.with_cell(Census(trees))
    model = builder.finish(TreeAutoencoder(embedding, encoder, builder.recipe, parser=job.parser))
    if not builder.transfer.has_decoder():
        model.start_bias(trees)
    return Prepared(model, trees)


def _language_model(job: Job) -> Prepared:
    builder = job.builder
    if builder.recipe.model != "recurrent":
        raise InputError("A language model is always recurrent. Leave out --model (`cell`).")
    trees, dev = _train_and_dev(job)
    tokens = Census(trees).tokens
    embedding = builder.embedding(tokens, cell_columns=1)  # The word's bias in the softmax.
    model = LanguageModel(embedding, builder.recipe, parser=job.parser)
    model.start_bias(tokens)
    return Prepared(builder.finish(model), trees, dev)


def _rbm(job: Job) -> Prepared:
    trees = Corpus(as_word_rows(job.examples, job.too_long))
    return Prepared(prepare_rbms(job.builder, Census(trees), job.parser), trees)


OBJECTIVES = {
    "cooccurrence": Objective(_cooccurrence),
    "contrastive": Objective(_contrastive),
    "autoencoder": Objective(_autoencoder),
    "language_model": Objective(_language_model, body="own", uses_dev=True),
    "rbm": Objective(_rbm),
}


def _train_and_dev(job: Job) -> tuple[Corpus, Corpus | None]:
    """Of fewer than ten texts, none is held out."""
    rows = (row for row in as_word_rows(job.examples, job.too_long) if row.tokens())
    if job.dev is not None:
        dev = Corpus(as_word_rows(job.dev, job.too_long), keeps_single_words=True)
        return Corpus(rows, keeps_single_words=True), dev
    held: list[Tree] = []
    kept = hold_out_from_stream(rows, held, job.builder.recipe.seed or 0)
    train = Corpus(kept, keeps_single_words=True)
    return train, Corpus(held, keeps_single_words=True) if held else None


def _has_dev_split(corpus: Texts) -> bool:
    return isinstance(corpus, str | os.PathLike) and "dev" in available_splits(corpus)


def _as_examples(
    corpus: Any, reading: ReadingOptions, split: str | None = None
) -> Iterator[Example]:
    if isinstance(corpus, str | os.PathLike) or is_frame(corpus):
        yield from iter_examples(corpus, reading, split, labels="ignored", lines=True)
        return
    for index, item in enumerate(from_pandas(corpus)):
        if isinstance(item, Tree):
            yield LocatedTree(item, "corpus", index)
        elif isinstance(item, str | Text):
            text = Text(item) if isinstance(item, str) else item
            yield Text(text.text, place=text.place or Place(f"corpus[{index}]"))
        else:
            raise InputError(f"corpus[{index}] is no text or tree. Received: {shorten(repr(item))}")
