"""Times our compiled steps on a GPU beside the PyTorch peers. It needs JAX and PyTorch only.

`gpu_steps.py` writes the steps. Ours start from planned batches on the host, while the peers plan
within their clock. All read the loss back after each step.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import numpy as np
import torch
from jax.extend.backend import get_backend, get_compile_options

sys.path.insert(0, str(Path(__file__).parent / "peers"))
import common
import torch_levels
import torch_manual

PEERS = {"torch_levels": torch_levels.Levels, "torch_manual": torch_manual.build}
Step = Callable[[], float]


def our_step(file: Path) -> Step:
    """Raises unless the loss and the gradients' sizes are those that TensorFlow got on a CPU."""
    backend, saved = get_backend(), np.load(file.with_suffix(".npz"))
    program = backend.compile_and_load(
        file.read_text(), backend.devices()[:1], get_compile_options(1, 1)
    )
    arrays = [saved[f"arr_{index}"] for index in range(len(saved) - 1)]
    arrays = [array for array in arrays if array.size]  # The program takes no empty ones.
    weights = len(saved["expected"]) - 1  # They come last, after their sums of squares.
    batch, resident = arrays[: -2 * weights], jax.device_put(arrays[-2 * weights :])

    def run() -> list[Any]:
        return program.execute([*jax.device_put(batch), *resident])

    loss, *results = map(np.asarray, run())
    squares = [np.sum(after - 1, dtype=float) for after in results[1::2]]
    np.testing.assert_allclose([loss, *squares], saved["expected"], rtol=1e-2)
    return lambda: float(run()[0])


def peer_steps(name: str, cell: str, size: int, count: int, data: Path, device: str) -> list[Step]:
    """The peers are written for a CPU, so their two uses of NumPy's memory are redirected."""
    corpus, vocabulary = common.read_train(data)
    leaves = int(np.diff(corpus.bounds).max() + 1) // 2
    settings = argparse.Namespace(cell=cell, batch_size=size, threads=1, max_leaves=leaves)
    order = np.random.default_rng(common.SEED).permutation(len(corpus.bounds) - 1)
    torch.set_default_device(device)
    # PyTorch has no fused Adagrad for a GPU.
    with mock.patch.object(torch_levels, "inspect"), torch.inference_mode(name == "torch_manual"):
        peer = PEERS[name](settings, common.initial_weights(cell, len(vocabulary)))
    torch.set_default_device(None)
    torch.from_numpy = lambda array: torch.as_tensor(array, device=device)
    torch.Tensor.numpy = lambda tensor: tensor

    def step_on(trees: np.ndarray) -> Step:
        return torch.inference_mode(name == "torch_manual")(lambda: peer.train(corpus.take(trees)))

    return [step_on(trees) for trees in np.split(order[: count * size], count)]


def steps_per_second(steps: list[Step]) -> float:
    for step in steps:
        step()
    start, count = time.perf_counter(), 0
    while (seconds := time.perf_counter() - start) < 1:
        count += len([step() for step in steps])
    return count / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="ZIP")
    parser.add_argument("steps", type=Path, help="the folder that gpu_steps.py wrote")
    parser.add_argument("--device", default="cuda", help="PyTorch's")
    args = parser.parse_args()
    jax.config.update("jax_enable_x64", True)  # Row splits are of 64 bits.
    print(jax.devices()[0].device_kind, "| JAX", jax.__version__, "| PyTorch", torch.__version__)
    print("| Cell | Batch | Trees/s |", " | ".join(f"To `{name}`" for name in PEERS), "|")
    for first in sorted(args.steps.glob("*-0.mlir")):
        cell, size, _ = first.stem.split("-")
        ours = [our_step(file) for file in sorted(args.steps.glob(f"{cell}-{size}-*.mlir"))]
        peers = [peer_steps(n, cell, int(size), len(ours), args.data, args.device) for n in PEERS]
        rounds = np.array([[steps_per_second(each) for each in (ours, *peers)] for _ in range(3)])
        ratios = [
            f"{statistics.median(each):.2f} ({min(each):.2f} to {max(each):.2f})"
            for each in (rounds[:, :1] / rounds[:, 1:]).T
        ]
        speed = statistics.median(rounds[:, 0]) * int(size)
        print(f"| {cell} | {size} | {speed:,.0f} |", " | ".join(ratios), "|", flush=True)


if __name__ == "__main__":
    main()
