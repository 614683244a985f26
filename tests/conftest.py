import gc
import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.commands import run
from tests.slow import is_slow

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
# Tiny models gain nothing from threads or oneDNN, and two test processes share the machine.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")  # It compiles sooner.
os.environ.setdefault("NO_GCE_CHECK", "true")
# A shell starts background jobs with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if is_slow(item.nodeid.removeprefix("tests/")):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    gc.freeze()  # Tracing sets off many collections, and each would walk through TensorFlow.


@pytest.fixture(autouse=True, scope="module")
def spare_the_collector_what_earlier_modules_left():
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True, scope="module")
def optimize_graphs_only_where_the_engine_is_tested(request):
    """Optimizing takes a fifth of the time of a tiny model. Subprocesses always do it."""
    if tensorflow := sys.modules.get("tensorflow"):
        is_engine = request.path.parent.name in ("layers", "cells", "training")
        options = {"disable_meta_optimizer": not (is_engine or request.path.stem == "test_demo")}
        tensorflow.config.optimizer.set_experimental_options(options)


@pytest.fixture
def treenlp(capsys):
    """Runs a command, and gives its exit status, its output and its messages."""
    return lambda *arguments: (run(*arguments), *capsys.readouterr())


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets, which is not part of the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder
