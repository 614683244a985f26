"""The tasks: what a model learns, from which data, and how it is scored and served.

Finding a task and reading its data do not start TensorFlow, so that a bad file is reported at once.
The tasks therefore import their models, reports and signatures only when they are asked for them.
"""

from keras_treenlp.io.options import ReadingOptions
from keras_treenlp.tasks.classify import Classify
from keras_treenlp.tasks.language_model import ScoreTexts
from keras_treenlp.tasks.model_file import ModelFile
from keras_treenlp.tasks.multilabel import MultiLabel
from keras_treenlp.tasks.pair import ComparePairs
from keras_treenlp.tasks.parse import Parse
from keras_treenlp.tasks.parsing import Parsing
from keras_treenlp.tasks.registry import (
    OBJECTIVE_TASKS,
    evaluate,
    export,
    get_task,
    register_task,
    task_for_examples,
    task_names,
    task_of,
)
from keras_treenlp.tasks.score import Score
from keras_treenlp.tasks.source import Source
from keras_treenlp.tasks.tag import Tag
from keras_treenlp.tasks.task import Task

__all__ = [
    "ModelFile",
    "Parsing",
    "ReadingOptions",
    "Source",
    "Task",
    "evaluate",
    "export",
    "get_task",
    "register_task",
    "task_for_examples",
    "task_names",
    "task_of",
]

register_task(Classify)
register_task(Score)
register_task(MultiLabel)
register_task(Parse)
register_task(ComparePairs)
register_task(Tag)
OBJECTIVE_TASKS["language_model"] = ScoreTexts()
