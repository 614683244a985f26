"""What programs rely on in the first release. Add to the files here; never remove or change."""

import inspect
import json
import typing
from pathlib import Path

import typer

from keras_treenlp.cli.main import app

# The keys under these come from the data.
KEYED_BY_DATA = ("probabilities", "labels", "root_labels", "categories", "span_kinds")
KEYED_BY_DATA += ("recall", "root_recall", "node_recall")


def pinned(name):
    return json.loads(Path(__file__).with_name(f"{name}.json").read_text(encoding="utf-8"))


def values_taken(annotation):
    """An option's choices, or else its type, such as `<int>`."""
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Literal:
        return set(parts)
    if origin is typing.Annotated:
        return values_taken(parts[0])
    if parts:
        return set().union(*(values_taken(part) for part in parts if part is not type(None)))
    return {f"<{annotation.__name__}>"}


def command_lines():
    """By command: its arguments in order, and its options by flag."""
    root = typer.main.get_command(app)
    found = {}
    for name, command in {"treenlp": root, **root.commands}.items():
        arguments, options = [], {}
        declared = inspect.signature(command.callback).parameters
        for parameter in command.params:
            described = {
                "takes": sorted(values_taken(declared[parameter.name].annotation)),
                "default": parameter.default,
                "required": parameter.required,
                "many": parameter.multiple or parameter.nargs == -1,
            }
            if parameter.param_type_name == "argument":
                arguments.append(described)
            else:
                options |= dict.fromkeys(parameter.opts + parameter.secondary_opts, described)
        found[name] = {"arguments": arguments, "options": options}
    return found


def key_paths(value, path=""):
    """Every key at any depth, as in `runs[].dev.root_accuracy`."""
    if isinstance(value, list):
        return {each for item in value for each in key_paths(item, f"{path}[]")}
    paths = set()
    for key, item in value.items() if isinstance(value, dict) else ():
        paths.add(inner := f"{path}.{key}".removeprefix("."))
        if key not in KEYED_BY_DATA:
            paths |= key_paths(item, inner)
    return paths


def assert_released_keys(case, output):
    """`output` is what a command printed, read as JSON."""
    missing = set(pinned("json_keys")[case]) - key_paths(output)
    assert not missing, f"The JSON of `{case}` has lost {sorted(missing)}"


def signatures(folder):
    """The tensors of an export, as in `{"trees": {"inputs": {"length": "int32[-1]"}}}`."""
    import tensorflow as tf
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    def describe(tensors):
        return {
            key: f"{tf.as_dtype(each.dtype).name}{[dim.size for dim in each.tensor_shape.dim]}"
            for key, each in tensors.items()
        }

    (graph,) = SavedModel.FromString(Path(folder, "saved_model.pb").read_bytes()).meta_graphs
    return {
        name: {"inputs": describe(each.inputs), "outputs": describe(each.outputs)}
        for name, each in graph.signature_def.items()
        if not name.startswith("__")
    }


def assert_released_signatures(case, folder):
    """A new input would break a client. A new output or signature does not."""
    found = signatures(folder)
    for name, released in pinned("signatures")[case].items():
        assert found[name]["inputs"] == released["inputs"], f"{case}: {name}"
        assert found[name]["outputs"].items() >= released["outputs"].items(), f"{case}: {name}"
