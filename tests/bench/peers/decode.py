"""Times cached decoding of bench_dense in PyTorch.

usage: decode.py torch|torch.compile BEAM TOKENS

After a prompt of one token, it writes TOKENS more, at most 127: by sampling if BEAM is 1, and else
by beam search. It prints the median seconds of a token, on one core or on all, whichever is faster.
"""
import os
import statistics
import sys
import timeit
from typing import Callable

import torch
from torch import Tensor
from torch.nn import functional

from sizes import BYTES, DEPTH, HEAD_WIDTH, HEADS, LENGTH
from torch_transformer import Perceptron, Transformer

TEMPERATURE = 0.8
REPEATS = 3

Step = Callable[[Transformer, list[Tensor], Tensor], Tensor]


def next_logits(model: Transformer, caches: list[Tensor], ids: Tensor) -> Tensor:
    """Each layer's cache is [2, beams, HEADS, positions, HEAD_WIDTH], and ends at that of `ids`."""
    tokens = model.embedding(ids) + model.positions.weight[caches[0].shape[3] - 1]
    for layer, cache in zip(model.layers, caches):
        heads = layer.before_attention(tokens, 1)
        cache[:, :, :, -1:] = heads[1:]
        attended = functional.scaled_dot_product_attention(heads[0], cache[0], cache[1])
        tokens = layer.after_attention(tokens, attended)
    return model.head(model.final_norm(tokens))


def new_caches(beams: int) -> list[Tensor]:
    return [torch.empty(2, beams, HEADS, LENGTH + 1, HEAD_WIDTH) for _ in range(DEPTH)]


def up_to(caches: list[Tensor], position: int) -> list[Tensor]:
    return [cache[:, :, :, :position + 1] for cache in caches]


def sample(model: Transformer, step: Step, count: int) -> list[int]:
    caches = new_caches(1)
    ids = torch.zeros(1, dtype=torch.long)
    written = []
    for position in range(count):
        logits = step(model, up_to(caches, position), ids)
        ids = torch.multinomial(torch.softmax(logits[0] / TEMPERATURE, dim=0), 1)
        written.append(int(ids))
    return written


def search(model: Transformer, step: Step, count: int, beams: int) -> list[int]:
    """No beam ends, as none does in a model of running text."""
    caches, spares = new_caches(beams), new_caches(beams)
    ids = torch.zeros(beams, dtype=torch.long)
    written = torch.zeros(beams, count, dtype=torch.long)
    scores = torch.full((beams,), -torch.inf)
    scores[0] = 0
    for position in range(count):
        filled = up_to(caches, position)
        log_probs = torch.log_softmax(step(model, filled, ids), dim=1)
        scores, best = torch.topk((scores[:, None] + log_probs).view(-1), beams)
        parents, ids = best // BYTES, best % BYTES
        written = written[parents]
        written[:, position] = ids
        for cache, spare in zip(filled, up_to(spares, position)):
            torch.index_select(cache, 1, parents, out=spare)
        caches, spares = spares, caches
    return written[0].tolist()


@torch.inference_mode()
def main(arguments: list[str]) -> None:
    if len(arguments) != 3 or arguments[0] not in ("torch", "torch.compile"):
        sys.exit(__doc__)
    beams, count = int(arguments[1]), int(arguments[2])
    torch.manual_seed(1)
    model = Transformer(Perceptron)
    step = torch.compile(next_logits) if arguments[0] == "torch.compile" else next_logits

    def decode() -> list[int]:
        return sample(model, step, count) if beams == 1 else search(model, step, count, beams)

    def seconds_on(threads: int) -> float:
        torch.set_num_threads(threads)
        return statistics.median(timeit.repeat(decode, number=1, repeat=1 + REPEATS)[1:])

    seconds = min(seconds_on(threads) for threads in {1, len(os.sched_getaffinity(0))})
    print("seconds:", seconds / count)


if __name__ == "__main__":
    main(sys.argv[1:])
