"""What `treenlp train --unlabelled` fits: a task and the autoencoder, seen as the task alone."""

from typing import Any, Self

from keras_treenlp.data.stream import TreeStream
from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.models.baseline import BaselineModel
from keras_treenlp.models.multitask import MultiTask
from keras_treenlp.models.parser_lookup import ParserLike
from keras_treenlp.models.text_start import wants_head_first
from keras_treenlp.models.unsupervised import TreeAutoencoder
from keras_treenlp.training.recipe import Recipe

_MAIN, _TEXT = "main", "reconstruction"


def counts_unlabelled(
    recipe: Recipe, examples: list[Any], parser: ParserLike | None, init: Any
) -> bool:
    """A model with `head_first` counts the text's words instead, and so keeps its start."""
    given = recipe.given()
    wants_reconstruction = "reconstruction_weight" in given and not recipe.head_first
    if wants_reconstruction or not given.get("ngrams", True) or isinstance(init, BaselineModel):
        return False
    return wants_head_first(recipe, examples, parser)


class SemiSupervised(MultiTask):
    """Takes the task's examples, logs its metrics under their own names, and saves its model."""

    @classmethod
    def from_examples(
        cls, examples: list[Any], unlabelled: TreeStream, recipe: Recipe, **options: Any
    ) -> Self:
        model = cls.from_tasks({_MAIN: examples, _TEXT: unlabelled}, recipe=recipe, **options)
        if isinstance(model.heads[_MAIN], TreeAutoencoder):
            raise InputError(
                "The training data has no labels. To learn from text alone, run `treenlp pretrain`."
            )
        if model.heads[_MAIN].task_name != recipe.task:  # The examples alone choose a head.
            raise InputError(f"The task {recipe.task} cannot use --unlabelled. Leave it out.")
        model.__dict__["_unlabelled"] = unlabelled
        return model

    @staticmethod
    def log_name(task: str, metric: str) -> str:
        return metric if task == _MAIN else f"{task}_{metric}"

    def usable_examples(self, examples: list[Any]) -> list[int]:
        return self.heads[_MAIN].usable_examples(examples)

    def fit(self, x: Any, validation_data: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        data = {_MAIN: x, _TEXT: self.__dict__["_unlabelled"]}
        return super().fit(data, validation_data={_MAIN: validation_data}, **kwargs)

    def save(self, filepath: PathLike, overwrite: bool = True, **kwargs: Any) -> None:
        self.heads[_MAIN].save(filepath, overwrite, **kwargs)
