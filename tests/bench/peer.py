"""The presets bench_dense and bench_moe in PyTorch, for ./dev bench to compare with.

usage: peer.py PRESET TEXT_FILE STEPS

Trains in float32 on every core that the process may use, and prints its mean rate. It takes
PyTorch's fastest eager paths: one product for q, k and v, fused attention and fused AdamW.
"""
import os
import sys
import time
from pathlib import Path
from typing import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

BYTES = 256
WIDTH = 256
HEADS = 4
DEPTH = 4
EXAMPLES = 16
LENGTH = 128
UNTIMED_STEPS = 3


class Perceptron(nn.Module):
    def __init__(self, d_ff: int) -> None:
        super().__init__()
        self.up = nn.Linear(WIDTH, d_ff)
        self.down = nn.Linear(d_ff, WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.down(functional.gelu(self.up(tokens), approximate="tanh"))


class Experts(nn.Module):
    """Each token goes to its best `k` experts, and none is dropped."""

    def __init__(self, count: int, d_ff: int, k: int) -> None:
        super().__init__()
        self.k = k
        self.score = nn.Linear(WIDTH, count, bias=False)
        self.members = nn.ModuleList([Perceptron(d_ff) for _ in range(count)])

    def forward(self, tokens: Tensor) -> Tensor:
        scores, ids = torch.topk(self.score(tokens), self.k)
        sorted_ids, pairs = torch.sort(ids.view(-1))
        loads = sorted_ids.bincount(minlength=len(self.members)).tolist()
        owners = torch.div(pairs, self.k, rounding_mode="floor")
        inputs = torch.split(torch.index_select(tokens, 0, owners), loads)
        outputs = torch.cat([member(rows) for member, rows in zip(self.members, inputs)])
        gates = torch.softmax(scores, dim=1).view(-1, 1)[pairs]
        return torch.zeros_like(tokens).index_add_(0, owners, outputs * gates)


class Layer(nn.Module):
    def __init__(self, feed_forward: nn.Module) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(WIDTH)
        self.project = nn.Linear(WIDTH, 3 * WIDTH)
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.feed_forward_norm = nn.LayerNorm(WIDTH)
        self.feed_forward = feed_forward

    def attend(self, tokens: Tensor) -> Tensor:
        heads = self.project(tokens).view(EXAMPLES, LENGTH, 3 * HEADS, WIDTH // HEADS)
        query, key, value = heads.transpose(1, 2).chunk(3, dim=1)
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        return self.merge(attended.transpose(1, 2).reshape(-1, WIDTH))

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.attend(self.attention_norm(tokens))
        return tokens + self.feed_forward(self.feed_forward_norm(tokens))


class Transformer(nn.Module):
    def __init__(self, feed_forward: Callable[[], nn.Module]) -> None:
        super().__init__()
        self.embedding = nn.Embedding(BYTES, WIDTH)
        self.positions = nn.Embedding(LENGTH, WIDTH)
        self.layers = nn.Sequential(*[Layer(feed_forward()) for _ in range(DEPTH)])
        self.final_norm = nn.LayerNorm(WIDTH)
        self.head = nn.Linear(WIDTH, BYTES, bias=False)

    def forward(self, inputs: Tensor) -> Tensor:
        tokens = (self.embedding(inputs) + self.positions.weight).view(-1, WIDTH)
        return self.head(self.final_norm(self.layers(tokens)))


FEED_FORWARD: dict[str, Callable[[], nn.Module]] = {
    "bench_dense": lambda: Perceptron(d_ff=1024),
    "bench_moe": lambda: Experts(count=16, d_ff=256, k=2),
}


def train(model: nn.Module, optimizer: torch.optim.Optimizer, windows: Tensor, steps: int) -> None:
    for _ in range(steps):
        batch = windows[torch.randint(len(windows), (EXAMPLES,))].long()
        optimizer.zero_grad()
        functional.cross_entropy(model(batch[:, :-1]), batch[:, 1:].flatten()).backward()
        optimizer.step()


def main(arguments: list[str]) -> None:
    if len(arguments) != 3 or arguments[0] not in FEED_FORWARD:
        sys.exit(__doc__)
    preset, path, steps = arguments[0], Path(arguments[1]), int(arguments[2])
    torch.manual_seed(1)
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    text = torch.frombuffer(bytearray(path.read_bytes()), dtype=torch.uint8)
    windows = text.unfold(0, LENGTH + 1, 1)
    model = Transformer(FEED_FORWARD[preset])
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    train(model, optimizer, windows, UNTIMED_STEPS)
    start = time.perf_counter()
    train(model, optimizer, windows, steps)
    print(f"{steps * EXAMPLES * LENGTH / (time.perf_counter() - start):.0f} tokens/s")


if __name__ == "__main__":
    main(sys.argv[1:])
