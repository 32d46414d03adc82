"""Usage: allocate.py torch|jax|cupy MIB. Fills that much GPU memory, as a training script would."""

import sys
from typing import Callable, Dict


def with_torch(floats: int) -> float:
    import torch

    return float(torch.ones(floats, dtype=torch.float32, device="cuda")[0])


def with_jax(floats: int) -> float:
    import jax

    with jax.default_device(jax.devices("gpu")[0]):
        return float(jax.numpy.ones(floats, dtype="float32")[0])


def with_cupy(floats: int) -> float:
    import cupy

    return float(cupy.ones(floats, dtype="float32")[0])


FRAMEWORKS: Dict[str, Callable[[int], float]] = {
    "torch": with_torch,
    "jax": with_jax,
    "cupy": with_cupy,
}

if __name__ == "__main__":
    first = FRAMEWORKS[sys.argv[1]](int(sys.argv[2]) * 2**20 // 4)
    sys.exit(0 if first == 1 else f"read back {first}, not 1")
