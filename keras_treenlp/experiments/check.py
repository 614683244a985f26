"""`treenlp check`: the three checks of an untrained model of any task."""

from collections.abc import Iterator

from keras_treenlp.checks.result import CheckResult
from keras_treenlp.engine_names import EngineName
from keras_treenlp.experiments.arguments import choose_task
from keras_treenlp.files import PathLike
from keras_treenlp.tasks import Source
from keras_treenlp.training.recipe import Recipe


def run_checks(
    source: Source, recipe: Recipe, vectors: PathLike | None, engine: EngineName
) -> Iterator[tuple[str, CheckResult]]:
    """Yields each check's name and result as soon as it is done."""
    task, recipe = choose_task(source, recipe, {})
    examples = task.read(source)
    from keras_treenlp.checks.gradients import check_gradients
    from keras_treenlp.checks.health import check_health
    from keras_treenlp.checks.overfit import check_overfit
    from keras_treenlp.models.shared_vectors import defaults_for_text
    from keras_treenlp.models.transfer import Transfer

    # The checks copy the model, and no gradient reaches a parser, so only its vectors are taken.
    transfer = Transfer(vectors)
    recipe = defaults_for_text(source.parsing.parser, recipe, transfer)
    model = task.build(examples, recipe, vectors=transfer.vectors)
    model.use_engine(engine)
    seed = recipe.seed or 0
    yield "gradients", check_gradients(model, examples, seed=seed)
    yield "health", check_health(model, examples, seed=seed)
    yield "overfit", check_overfit(model, examples, seed=seed)
