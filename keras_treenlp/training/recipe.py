"""Every setting of a model and its training, in one value that is also a TOML file."""

import dataclasses
import difflib
import functools
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any, Literal, get_args

import tomli_w

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike, read_toml, write_text
from keras_treenlp.settings import (
    CELL_SETTINGS,
    NOT_NEGATIVE,
    POSITIVE,
    SHARE,
    TASK_SETTINGS,
    Rule,
    Setting,
    Value,
    kind_from,
    one_of,
)

_INNER_SHARE = Rule(lambda value: 0 < value < 1, "between 0 and 1")
_SEED = Rule(lambda value: 0 <= value < 2**31, "from 0 to 2147483647")
_BINS = Rule(lambda value: 2 <= value <= 1000, "from 2 to 1000")
_WINDOW = Rule(lambda value: value in range(1, 100, 2), "an odd number from 1 to 99")
_LETTERS = Rule(lambda value: 0 <= value <= 20, "from 0 to 20")
_DEPTH = Rule(lambda value: 1 <= value <= 20, "from 1 to 20")
INNER_DROPOUTS = ("embedding_dropout", "composition_dropout", "word_dropout")
ObjectiveName = Literal["cooccurrence", "contrastive", "autoencoder", "language_model", "rbm"]


def _setting(default: Value, meaning: str, rule: Rule | None = None, *, cell: bool = False) -> Any:
    setting = Setting(default, meaning, rule)
    return dataclasses.field(default=default, metadata={"setting": setting, "cell": cell})


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Recipe:
    """Settings by name. Those not given come from the default recipes of `task`, then `model`.

    A recipe remembers which settings it was given, so `Recipe(units=50)` changes only the width
    of whichever cell it is used with. `dropout=0` also turns off the other kinds of dropout,
    unless they are given with it.

    Besides the fields below, it takes the arguments of any cell that has been defined, and the
    settings of any task.

    Example:
        recipe = tn.Recipe(model="rntn", units=30).replace(epochs=3)
        recipe.save("small.toml")
    """

    task: str = _setting("classify", "What the model does.")
    objective: str | None = _setting(
        None, "What pre-training learns from.", one_of(*get_args(ObjectiveName))
    )
    model: str = _setting("tree_lstm", "The cell or baseline, by name.")
    binary: bool = _setting(False, "Drop the middle class, and tell low classes from high ones.")
    units: int = _setting(50, "Width of a phrase vector.", POSITIVE)
    embedding_dim: int = _setting(50, "Width of a word vector.", POSITIVE)
    lowercase: bool = _setting(True, "Look words up in lower case.")
    use_categories: bool = _setting(True, "Embed the categories of the trees, if they have any.")
    top_down: bool = _setting(False, "Also tell each node what surrounds it, from the root down.")
    tune_vectors: bool = _setting(True, "Train the pretrained vectors further.")
    max_extra_words: int = _setting(
        50_000, "How many words to keep that only the vector file has.", NOT_NEGATIVE
    )
    min_word_count: int = _setting(1, "Rarer words count as unknown.", POSITIVE)
    hidden_units: int = _setting(50, "Width of the hidden layer on pairs or windows.", POSITIVE)
    hidden_activation: str = _setting(
        "sigmoid",
        "Activation of a pair model's or a tagger's hidden layer.",
        one_of("sigmoid", "tanh", "relu"),
    )
    score_bins: int = _setting(5, "Steps on the scale of a pair's score.", _BINS)
    window: int = _setting(5, "Words seen at once in tagging and pre-training.", _WINDOW)
    suffix_length: int = _setting(4, "Longest ending that a tagger or parser sees.", _LETTERS)
    capitals: bool = _setting(True, "Show a tagger or parser the pattern of capitals and digits.")
    context_layers: int = _setting(1, "BiLSTM layers under a parser; 0 for none.", NOT_NEGATIVE)
    context_units: int = _setting(200, "Width of a parser's BiLSTM in each direction.", POSITIVE)

    head_first: bool = _setting(False, "Fit the output layer first, and then tune the rest.")
    pooling: bool = _setting(False, "The output layer also sees the phrases and words in a phrase.")
    ngrams: bool = _setting(False, "With head_first, also score words, pairs and runs of letters.")
    negations: int = _setting(
        0, "With head_first, add up to so many negated phrases.", NOT_NEGATIVE
    )

    activation: str | None = _setting(
        None, "Activation of a cell without gates, by its Keras name.", cell=True
    )
    activate_leaves: bool | None = _setting(None, "Apply that activation to words too.", cell=True)
    initializer: str | None = _setting(
        None,
        "How the matrix of a cell without gates starts.",
        one_of("identity", "glorot"),
        cell=True,
    )
    init_scale: float | None = _setting(
        None, "Multiplies the random part of the cell's first weights.", POSITIVE, cell=True
    )
    forget_bias: float | None = _setting(None, "First bias of an LSTM's forget gates.", cell=True)
    rank: int | None = _setting(
        None, "Rank of mv_rnn's word matrices; 0 for full ones.", NOT_NEGATIVE, cell=True
    )
    matrix_scale: float | None = _setting(
        None, "Multiplies the learnt part of mv_rnn's word matrices.", POSITIVE, cell=True
    )
    min_pair_count: int | None = _setting(
        None, "Rarer pairs of categories share su_rnn's weights.", POSITIVE, cell=True
    )
    max_pairs: int | None = _setting(
        None, "At most so many pairs have weights of their own in su_rnn.", POSITIVE, cell=True
    )
    filter_width: int | None = _setting(
        None, "Words that a filter of convolutional sees.", POSITIVE, cell=True
    )
    hidden_layers: int | None = _setting(
        None, "Layers of a tagger, of feedforward or of RBMs; 1 if unset.", _DEPTH, cell=True
    )
    word_init_scale: float = _setting(0.05, "Range of the first word vectors.", NOT_NEGATIVE)
    output_bias_from_labels: bool = _setting(True, "Start out predicting the label frequencies.")

    dropout: float = _setting(0.0, "Dropout before the output; 0 turns all kinds off.", SHARE)
    embedding_dropout: float = _setting(0.0, "Dropout on word vectors.", SHARE)
    composition_dropout: float = _setting(0.0, "Dropout on children's vectors.", SHARE)
    word_dropout: float = _setting(
        0.25, "A word seen n times is hidden with chance this / (this + n).", NOT_NEGATIVE
    )
    l1: float = _setting(0.0, "Penalty on the absolute values in matrices.", NOT_NEGATIVE)
    l2: float = _setting(0.0, "Penalty on the squares in matrices.", NOT_NEGATIVE)
    tensor_l2: float = _setting(0.0, "Replaces l2 for the tensor of rntn or mv_rnn.", NOT_NEGATIVE)
    word_l2: float = _setting(
        0.0, "Penalty on the squares in the word vectors of a batch.", NOT_NEGATIVE
    )
    sparsity: float = _setting(0.0, "Weight of the KL penalty on activations.", NOT_NEGATIVE)
    sparsity_target: float = _setting(
        0.05, "The mean activation that sparsity asks for.", _INNER_SHARE
    )
    root_weight: float = _setting(1.0, "How many nodes a root counts as in the loss.", POSITIVE)
    inherit_weight: float = _setting(
        0.0, "Weight with which unlabelled phrases learn their text's label.", NOT_NEGATIVE
    )
    label_weight: float = _setting(
        0.0, "Weight of a parser's loss on node labels; 0 for no label head.", NOT_NEGATIVE
    )
    reconstruction_weight: float = _setting(
        0.03, "Weight of the autoencoder's loss beside a task's.", NOT_NEGATIVE
    )
    class_weight: str = _setting(
        "none", "With balanced, each class weighs the same in all.", one_of("none", "balanced")
    )

    optimizer: str = _setting(
        "adagrad", "The update rule.", one_of("adagrad", "sgd", "rmsprop", "adam")
    )
    learning_rate: float = _setting(0.05, "The first learning rate.", POSITIVE)
    word_rate_scale: float = _setting(
        1.0, "Multiplies the learning rate of word vectors.", NOT_NEGATIVE
    )
    tensor_rate_scale: float = _setting(
        1.0, "Multiplies the learning rate of a tensor.", NOT_NEGATIVE
    )
    initial_accumulator: float = _setting(0.1, "Where Adagrad's sums start.", POSITIVE)
    reset_adagrad: bool = _setting(False, "Start Adagrad's sums afresh in each epoch.")
    clip_norm: float = _setting(0.0, "Cap on the norm of all gradients; 0 is off.", NOT_NEGATIVE)
    clip_value: float = _setting(0.0, "Cap on each gradient entry; 0 is off.", NOT_NEGATIVE)
    schedule: str = _setting(
        "constant",
        "How the rate decays.",
        one_of("constant", "halving", "inverse_time", "plateau"),
    )
    decay_start: int = _setting(1000, "Steps before inverse_time starts to decay.", POSITIVE)
    average_steps: int = _setting(
        0, "Average the weights over about so many steps; 0 is off.", NOT_NEGATIVE
    )

    batch_size: int = _setting(25, "Examples per step.", POSITIVE)
    epochs: int = _setting(10, "Passes over the data.", POSITIVE)
    monitor: str = _setting("root_accuracy", "The dev metric that picks the best epoch.")
    patience: int = _setting(
        0, "Stop after so many epochs without a better one; 0 is never.", NOT_NEGATIVE
    )
    seed: int | None = _setting(None, "Seeds the weights, dropout and shuffling.", _SEED)

    def __init__(self, /, **settings: Any) -> None:
        task = _checked("task", settings.get("task", Recipe.task))
        if task not in TASK_SETTINGS:
            tasks = ", ".join(TASK_SETTINGS)
            raise InputError(f"`task` must be one of {tasks}. Received: task={task!r}")
        for_task = _shipped_defaults(task, "recipes/tasks") | dict(TASK_SETTINGS[task].defaults)
        if task == "pretrain":
            objective = _checked("objective", settings.get("objective"))
            for_task |= _shipped_defaults(objective, "recipes/objectives")
        model = _checked("model", (for_task | settings).get("model", Recipe.model))
        own = _own_settings(task, model)
        given = {key: _checked(key, value, own) for key, value in settings.items()}
        if given.get("dropout") == 0:
            given = dict.fromkeys(INNER_DROPOUTS, 0.0) | given
        values = {name: setting.default for name, setting in FIELDS.items()}
        values |= {name: setting.default for name, setting in TASK_SETTINGS[task].settings.items()}
        defaults = _shipped_defaults(model, "recipes") | for_task
        values |= {key: _checked(key, value, own) for key, value in defaults.items()} | given
        if values["clip_norm"] and values["clip_value"]:
            raise InputError("Set clip_norm or clip_value, not both.")
        vars(self).update(values, _given=given)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recipe) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash(frozenset(self.to_dict().items()))

    def __repr__(self) -> str:
        return f"Recipe({', '.join(f'{key}={value!r}' for key, value in self.to_dict().items())})"

    @classmethod
    def resolve(cls, recipe: "RecipeLike" = None, /, **overrides: Any) -> "Recipe":
        """`overrides` that are not None beat `recipe`, which beats the model's defaults."""
        if recipe is None or isinstance(recipe, Mapping):
            recipe = cls(**(recipe or {}))
        elif not isinstance(recipe, Recipe):
            recipe = cls.load(recipe)
        changes = {key: value for key, value in overrides.items() if value is not None}
        if changes.get("dropout") == 0:
            changes = dict.fromkeys(INNER_DROPOUTS, 0.0) | changes
        return cls(**(recipe.given() | changes))

    def replace(self, **settings: Any) -> "Recipe":
        """A copy with some settings changed."""
        return self.resolve(self, **settings)

    def given(self) -> dict[str, Any]:
        """The settings that did not come from a default."""
        return dict(vars(self)["_given"])

    def to_dict(self) -> dict[str, Any]:
        """All settings. None leaves a choice to the cell, or the seed to Keras."""
        return {name: value for name, value in vars(self).items() if name != "_given"}

    @property
    def depth(self) -> int:
        """`hidden_layers`, with its default."""
        return self.hidden_layers or 1

    def cell_options(self) -> dict[str, Any]:
        """The settings for the cell's constructor that are set."""
        of_cells = {name for settings in CELL_SETTINGS.values() for name in settings}
        names = _OF_OUR_CELLS | (of_cells - {*FIELDS, *TASK_SETTINGS[self.task].settings})
        values = self.to_dict().items()
        return {name: value for name, value in values if name in names and value is not None}

    @classmethod
    def load(cls, path: PathLike) -> "Recipe":
        """Reads a TOML file of `key = value` lines."""
        good_lines = 'units = 30, optimizer = "adam" or lowercase = true'
        return read_toml(path, cls.resolve, "recipe", good_lines)

    def to_toml(self) -> str:
        """Every setting that has a value, with its meaning."""
        lines = {
            name: tomli_w.dumps({name: value}).strip()
            for name, value in self.to_dict().items()
            if value is not None
        }
        own = _own_settings(self.task, self.model)
        return "".join(
            f"{line:<32}  # {_declarations(name, own)[0].meaning}\n" for name, line in lines.items()
        )

    def save(self, path: PathLike) -> None:
        """Writes `to_toml()`."""
        write_text(path, self.to_toml())


RecipeLike = Recipe | Mapping[str, Any] | PathLike | None
FIELDS = {
    field.name: dataclasses.replace(field.metadata["setting"], kind=kind_from(field.type))
    for field in dataclasses.fields(Recipe)
}
# Declared here, so that a recipe for one of our cells is checked without importing TensorFlow.
_OF_OUR_CELLS = {field.name for field in dataclasses.fields(Recipe) if field.metadata["cell"]}


def _own_settings(task: str, model: str) -> dict[str, Setting]:
    return {**CELL_SETTINGS.get(model, {}), **TASK_SETTINGS[task].settings}


def _declarations(key: str, own: Mapping[str, Setting]) -> list[Setting]:
    """If neither `Recipe` nor `own` has `key`, it may be for a cell or task that is named later."""
    if key not in FIELDS and hasattr(Recipe, key):
        raise InputError(f"A setting cannot be called {key!r}, which is a method of Recipe.")
    if setting := FIELDS.get(key) or own.get(key):
        return [setting]
    others = [*CELL_SETTINGS.values(), *(task.settings for task in TASK_SETTINGS.values())]
    if found := [settings[key] for settings in others if key in settings]:
        return found
    (nearest,) = difflib.get_close_matches(key.lower(), [*FIELDS, *own], n=1, cutoff=0)
    raise InputError(f"Unknown setting {key!r}. Did you mean {nearest!r}?")


def _checked(key: str, value: Any, own: Mapping[str, Setting] | None = None) -> Any:
    if isinstance(value, Mapping):
        raise InputError(f"A recipe has no sections. Remove the line [{key}].")
    first, *others = _declarations(key, own or {})
    if any((other.kind, other.rule) != (first.kind, first.rule) for other in others):
        first = Setting(None, first.meaning)  # They differ, so the one that is named will judge.
    return first.checked(key, value)


@functools.cache
def _shipped_defaults(name: str, folder: str) -> dict[str, Any]:
    """Each kind of name has a folder, as a user's cell may be called like a task or objective."""
    for file in (resources.files(__package__) / folder).iterdir():
        if file.name == f"{name}.toml":
            return tomllib.loads(file.read_text(encoding="utf-8"))
    return {}
