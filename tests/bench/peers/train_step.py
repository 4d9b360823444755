"""Times the training steps of one of weft's presets in PyTorch or JAX, on every core.

usage: train_step.py bench_dense|bench_moe|next_frame_tiny PEER float32|bfloat16 STEPS

PEER is torch, torch.compile or, for bench_dense in float32, jax. It prints "step 1" once the first
step is done, and at the end the median seconds of the STEPS that follow a warm-up.
"""
import statistics
import sys
import timeit
from typing import Callable

WARM_UP = 2


def make_step(preset: str, peer: str, precision: str) -> Callable[[], float]:
    """Imports only the library that it needs, since start-up and memory are measured too."""
    if (preset, peer, precision) == ("bench_dense", "jax", "float32"):
        import jax_step
        return jax_step.make_step()
    if (preset not in ("bench_dense", "bench_moe", "next_frame_tiny")
            or peer not in ("torch", "torch.compile") or precision not in ("float32", "bfloat16")):
        sys.exit(__doc__)
    import torch_step
    return torch_step.make_step(preset, peer == "torch.compile", precision == "bfloat16")


def main(arguments: list[str]) -> None:
    if len(arguments) != 4:
        sys.exit(__doc__)
    step = make_step(*arguments[:3])
    step()
    print("step 1", flush=True)
    seconds = timeit.repeat(step, number=1, repeat=WARM_UP + int(arguments[3]))
    print("seconds:", statistics.median(seconds[WARM_UP:]))


if __name__ == "__main__":
    main(sys.argv[1:])
