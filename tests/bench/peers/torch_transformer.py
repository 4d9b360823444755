"""The presets bench_dense and bench_moe in PyTorch, with one product for q, k and v, and fused
attention."""
from typing import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from sizes import (BYTES, DENSE_D_FF, DEPTH, EXAMPLES, EXPERT_D_FF, EXPERTS, EXPERTS_PER_TOKEN,
                   HEAD_WIDTH, HEADS, LENGTH, WIDTH)


class Perceptron(nn.Module):
    def __init__(self, d_ff: int = DENSE_D_FF) -> None:
        super().__init__()
        self.up = nn.Linear(WIDTH, d_ff)
        self.down = nn.Linear(d_ff, WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.down(functional.gelu(self.up(tokens), approximate="tanh"))


class Experts(nn.Module):
    """Each token goes to its best experts, and none is dropped."""

    def __init__(self) -> None:
        super().__init__()
        self.score = nn.Linear(WIDTH, EXPERTS, bias=False)
        self.members = nn.ModuleList([Perceptron(EXPERT_D_FF) for _ in range(EXPERTS)])

    def forward(self, tokens: Tensor) -> Tensor:
        scores, ids = torch.topk(self.score(tokens), EXPERTS_PER_TOKEN)
        sorted_ids, pairs = torch.sort(ids.view(-1))
        loads = sorted_ids.bincount(minlength=EXPERTS).tolist()
        owners = torch.div(pairs, EXPERTS_PER_TOKEN, rounding_mode="floor")
        inputs = torch.split(torch.index_select(tokens, 0, owners), loads)
        outputs = torch.cat([member(rows) for member, rows in zip(self.members, inputs)])
        gated = outputs * torch.softmax(scores, dim=1).view(-1, 1)[pairs]
        return torch.zeros_like(tokens).index_add_(0, owners, gated.to(tokens.dtype))


class Layer(nn.Module):
    """Tokens are rows: [examples * positions, WIDTH]."""

    def __init__(self, feed_forward: nn.Module) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(WIDTH)
        self.project = nn.Linear(WIDTH, 3 * WIDTH)
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.feed_forward_norm = nn.LayerNorm(WIDTH)
        self.feed_forward = feed_forward

    def before_attention(self, tokens: Tensor, positions: int) -> Tensor:
        """Queries, keys and values: [3, examples, HEADS, positions, HEAD_WIDTH]."""
        heads = self.project(self.attention_norm(tokens))
        return heads.view(-1, positions, 3, HEADS, HEAD_WIDTH).permute(2, 0, 3, 1, 4)

    def after_attention(self, tokens: Tensor, attended: Tensor) -> Tensor:
        tokens = tokens + self.merge(attended.transpose(1, 2).reshape(-1, WIDTH))
        return tokens + self.feed_forward(self.feed_forward_norm(tokens))

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.before_attention(tokens, LENGTH)
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        return self.after_attention(tokens, attended)


class Transformer(nn.Module):
    def __init__(self, feed_forward: Callable[[], nn.Module]) -> None:
        super().__init__()
        self.embedding = nn.Embedding(BYTES, WIDTH)
        self.positions = nn.Embedding(LENGTH, WIDTH)
        self.layers = nn.Sequential(*[Layer(feed_forward()) for _ in range(DEPTH)])
        self.final_norm = nn.LayerNorm(WIDTH)
        self.head = nn.Linear(WIDTH, BYTES, bias=False)

    @staticmethod
    def draw_batch() -> Tensor:
        return torch.randint(BYTES, (EXAMPLES, LENGTH + 1))

    def forward(self, batch: Tensor) -> Tensor:
        """The loss."""
        tokens = (self.embedding(batch[:, :-1]) + self.positions.weight).view(-1, WIDTH)
        logits = self.head(self.final_norm(self.layers(tokens)))
        return functional.cross_entropy(logits.float(), batch[:, 1:].flatten())
