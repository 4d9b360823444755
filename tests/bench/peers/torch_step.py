"""A training step in PyTorch, with its fused optimizers."""
import itertools
import os
from typing import Callable

import torch

from torch_frames import FramePredictor
from torch_transformer import Experts, Perceptron, Transformer

BATCHES = 8


def make_step(preset: str, compiled: bool, bfloat16: bool) -> Callable[[], float]:
    torch.manual_seed(1)
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    is_video = preset == "next_frame_tiny"
    feed_forward = Experts if preset == "bench_moe" else Perceptron
    model = FramePredictor() if is_video else Transformer(feed_forward)
    weights = list(model.parameters())
    optimizer = (torch.optim.Adam if is_video else torch.optim.AdamW)(weights, fused=True)
    loss_of = torch.compile(model) if compiled else model
    # Drawn beforehand, so that the peer pays nothing for its data.
    batches = itertools.cycle([model.draw_batch() for _ in range(BATCHES)])

    def step() -> float:
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            loss = loss_of(next(batches))
        loss.backward()
        if is_video:
            torch.nn.utils.clip_grad_norm_(weights, 1, foreach=True)
        optimizer.step()
        return loss.item()

    return step
