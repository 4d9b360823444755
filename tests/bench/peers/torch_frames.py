"""The preset next_frame_tiny in PyTorch.

Images are [examples, channels, rows, columns], stored with the channels last. That is oneDNN's
faster format, and lets layer norm read a pixel's channels without a copy.
"""
import torch
from torch import Tensor, nn
from torch.nn import functional

EXAMPLES = 16
SIDE = 32
COLORS = 3
INPUT_FRAMES = 2
CHANNELS = (16, 32, 32, 32)  # at full size, and after each halving
LOSS_WEIGHT = 50


def position_signal(side: int, channels: int) -> Tensor:
    """Sines and cosines of the row, then of the column: [1, channels, side, side]."""
    angles = torch.arange(side)[:, None] * torch.logspace(0, -4, channels // 4)
    waves = torch.cat([angles.sin(), angles.cos()], dim=1)
    rows, columns = torch.broadcast_tensors(waves[:, None], waves[None, :])
    return torch.cat([rows, columns], dim=2)[None].permute(0, 3, 1, 2)


def on_pixels(layer: nn.Module, image: Tensor) -> Tensor:
    return layer(image.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class Level(nn.Module):
    """The way down from one size to half of it, and the way back up."""

    def __init__(self, side: int, outer: int, inner: int) -> None:
        super().__init__()
        self.signal = position_signal(side, outer)
        self.halve = nn.Conv2d(outer, inner, 4, stride=2, padding=1)
        self.double_up = nn.ConvTranspose2d(inner, outer, 4, stride=2, padding=1)
        self.inner_norm = nn.LayerNorm(inner, eps=1e-6)
        self.outer_norm = nn.LayerNorm(outer, eps=1e-6)

    def down(self, image: Tensor) -> Tensor:
        return on_pixels(self.inner_norm, self.halve(image + self.signal).relu_())

    def up(self, image: Tensor, skip: Tensor) -> Tensor:
        return on_pixels(self.outer_norm, self.double_up(image).relu_() + skip) + self.signal


class FramePredictor(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(INPUT_FRAMES * COLORS, CHANNELS[0])
        self.levels = nn.ModuleList(
            [Level(SIDE >> i, *pair) for i, pair in enumerate(zip(CHANNELS, CHANNELS[1:]))])
        self.middle = nn.Conv2d(CHANNELS[-1], CHANNELS[-1], 3, padding=1)
        self.head = nn.Linear(CHANNELS[0], COLORS)
        self.to(memory_format=torch.channels_last)

    @staticmethod
    def draw_batch() -> Tensor:
        """[examples, rows, columns, time * colors]"""
        shape = (EXAMPLES, SIDE, SIDE, (INPUT_FRAMES + 1) * COLORS)
        return torch.randint(256, shape, dtype=torch.uint8)

    def forward(self, batch: Tensor) -> Tensor:
        """The loss."""
        history, truth = batch[..., :-COLORS], batch[..., -COLORS:]
        image = self.embed(history / 32).permute(0, 3, 1, 2) + self.levels[0].signal
        skips = []
        for level in self.levels:
            skips.append(image)
            image = level.down(image)
        image = self.middle(image).relu_()
        for level in reversed(self.levels):
            image = level.up(image, skips.pop())
        logits = self.head(image.permute(0, 2, 3, 1))
        return LOSS_WEIGHT * functional.binary_cross_entropy_with_logits(logits, truth / 255)
