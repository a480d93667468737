"""Training a net with PyTorch, on the CPU or a GPU."""

from __future__ import annotations

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ..core.errors import InputError
from ..core.progress import Progress
from ..io.atomic import Output
from ..io.models import load_model, save_model
from ..networks import unet
from ..networks.description import NetDescription
from .batches import Batch, Lesson, batches


class Net(Protocol):
    def __call__(self, inputs: torch.Tensor, region: torch.Tensor | None = None) -> torch.Tensor:
        """The logits of a batch. A region, with one channel, is what `unet.run` takes."""


_CHECKPOINT_SECONDS = 60
_LEARNING_RATE = 3e-3
_WARM_UP_STEPS = 100
#: For this last share of the steps the statistics of the batches are fixed, as they will be in use.
_SETTLING = 0.12
#: About the length that training leaves an output's weights at, which sets how fast they turn.
_SETTLED_NORM = 1.5
_TYPICAL_BATCHES = 4
_TAPS = {"conv": 27, "down": 8, "up": 1}


class TorchNet(nn.Module):
    """`unet.topology` with batch normalisation, which `export` folds into the weights."""

    def __init__(self, description: NetDescription) -> None:
        super().__init__()
        self.description = description
        self.weights, self.norms = nn.ParameterDict(), nn.ModuleDict()
        self.head_bias = nn.Parameter(torch.full([len(description.outputs)], -3.0))
        unet.topology(description, torch.zeros(len(description.inputs)), self._add_layer, lambda x: x)

    def _add_layer(self, kind: str, name: str, width: int, x: torch.Tensor) -> torch.Tensor:
        inputs = _TAPS[kind] * len(x)
        self.weights[name] = nn.Parameter(torch.randn(width * (8 if kind == "up" else 1), inputs) / inputs**0.5)
        if name != "head":
            self.norms[name] = nn.BatchNorm3d(width, momentum=0.02)
        return torch.zeros(width)

    def _layer(self, kind: str, name: str, width: int, x: torch.Tensor) -> torch.Tensor:
        y = self._product(kind, name, width, x)
        return y + self.head_bias.view(-1, 1, 1, 1) if name == "head" else self.norms[name](y)

    def _product(self, kind: str, name: str, width: int, x: torch.Tensor) -> torch.Tensor:
        weight = self.weights[name]
        if kind == "conv":
            y = functional.conv3d(x, weight.view(width, 3, 3, 3, -1).movedim(-1, 1), padding=1)
        else:
            batch, _, depth, height, length = x.shape
            cells = x.movedim(1, -1)
            if kind == "down":
                cells = cells.reshape(batch, depth // 2, 2, height // 2, 2, length // 2, -1)
                y = functional.linear(cells.permute(0, 1, 3, 5, 2, 4, 6).flatten(4), weight)
            else:
                cells = functional.linear(cells, weight).view(batch, depth, height, length, 2, 2, -1)
                y = cells.permute(0, 1, 4, 2, 5, 3, 6).reshape(batch, 2 * depth, 2 * height, 2 * length, width)
            y = y.movedim(-1, 1)
        return y

    def forward(self, x: torch.Tensor, region: torch.Tensor | None = None) -> torch.Tensor:
        if region is None:
            return unet.topology(self.description, x, self._layer, torch.relu_)
        levels = [functional.max_pool3d(region, 2**level) for level in range(len(self.description.widths) + 1)]
        active = {level.shape[2:]: level for level in levels}

        def layer(kind: str, name: str, width: int, x: torch.Tensor) -> torch.Tensor:
            y = self._layer(kind, name, width, x)
            return y * active[y.shape[2:]].to(y.dtype)

        return unet.topology(self.description, x, layer, torch.relu_)

    @torch.no_grad()
    def start_from(self, weights: Mapping[str, np.ndarray], batch: torch.Tensor) -> None:
        """Become the exported net again. Each normalisation is set to undo itself on a typical batch."""

        def layer(kind: str, name: str, width: int, x: torch.Tensor) -> torch.Tensor:
            self.weights[name].copy_(torch.tensor(weights[f"{name}.weight"]))
            bias = torch.tensor(weights[f"{name}.bias"]).to(self.head_bias)
            if name == "head":
                return self.head_bias.copy_(bias)
            weight, y = self.weights[name], self._product(kind, name, width, x)
            norm, mean, spread = self.norms[name], y.mean((0, 2, 3, 4)), y.std((0, 2, 3, 4))
            rows = weight.view(-1, width, weight.shape[1])
            scale = _SETTLED_NORM / (rows.square().sum(2).mean(0).sqrt() + 1e-6)
            rows *= scale[:, None]
            statistics = {"running_mean": scale * mean, "running_var": (scale * spread).square()}
            norm.load_state_dict({"weight": spread, "bias": mean + bias, **statistics}, strict=False)
            return y + bias.view(-1, 1, 1, 1)

        unet.topology(self.description, batch, layer, torch.relu_)

    def export(self) -> dict[str, np.ndarray]:
        """The weights as `unet.run` takes them."""
        state = {name: value.cpu().numpy() for name, value in self.state_dict().items()}
        arrays = {}
        for name in self.weights:
            weight, bias = state[f"weights.{name}"], state["head_bias"]
            if name != "head":
                gain = state[f"norms.{name}.weight"] / np.sqrt(state[f"norms.{name}.running_var"] + 1e-5)
                bias = state[f"norms.{name}.bias"] - gain * state[f"norms.{name}.running_mean"]
                weight = weight * np.tile(gain, len(weight) // len(gain))[:, None]
            arrays[f"{name}.weight"], arrays[f"{name}.bias"] = weight.astype(np.float16), bias.astype(np.float32)
        return arrays


class NetTrainer:
    """A training run. Each step draws from its own seed, so on a CPU a resumed run repeats an unbroken one."""

    def __init__(self, description: NetDescription, steps: int, seed: int) -> None:
        torch.manual_seed(seed)
        self.steps, self.seed, self.done = steps, seed, 0
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        # A processor without these instructions emulates them, many times slower than float32.
        self.has_bfloat16 = self.device == "cuda" or torch.cpu._is_avx512_bf16_supported()
        self.net = TorchNet(description).to(self.device)
        # Muon orthogonalises the updates of the hidden matrices, which shortens training on a CPU.
        hidden = [weight for name, weight in self.net.weights.items() if name not in ("down0", "head")]
        others = [p for p in self.net.parameters() if not any(p is weight for weight in hidden)]
        muon = torch.optim.Muon(hidden, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
        self.optimisers = [muon, torch.optim.AdamW(others, weight_decay=0.0)]

    def run(self, lesson: Lesson, checkpoint: Path, data: Any, progress: Progress) -> dict[str, np.ndarray]:
        """Train, or carry on from the checkpoint of the same `data` and settings. Gives the weights."""
        job, saved_at = {"cases": data, "steps": self.steps, "seed": self.seed}, time.monotonic()
        if checkpoint.exists():
            saved = load_model(checkpoint, "checkpoint")
            if saved.record["job"] != job:
                raise InputError("The checkpoint beside the output is of other scans or settings. Delete it.")
            self.restore(saved.part("state"))
        for batch in batches(lesson, self.seed, range(self.done, self.steps), self.device):
            self.step(lesson, batch)
            if self.done == self.steps or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                save_model(Output(checkpoint, overwrite=True), "checkpoint", {"state": self.state()}, {"job": job})
                saved_at = time.monotonic()
            progress("Training the net", self.done / self.steps)
        return self.net.export()

    def start_from(self, weights: Mapping[str, np.ndarray], lesson: Lesson) -> None:
        """Begin with the weights of a net of the same design."""
        typical = []

        def noting(inputs: torch.Tensor, region: torch.Tensor | None = None) -> torch.Tensor:
            typical.append(inputs)
            return self.logits(inputs, region)

        for number in range(_TYPICAL_BATCHES):
            arrays = lesson.draw(np.random.default_rng([self.seed, number]), 0)
            lesson.loss(noting, *(torch.from_numpy(array).to(self.net.head_bias) for array in arrays))
        self.net.start_from(weights, torch.cat(typical))

    def logits(self, inputs: torch.Tensor, region: torch.Tensor | None = None) -> torch.Tensor:
        with torch.autocast(self.device, torch.bfloat16, enabled=self.has_bfloat16):
            return self.net(inputs, region)

    def step(self, lesson: Lesson, batch: Batch) -> torch.Tensor:
        """Learn from one batch, and return its loss."""
        self.net.train(self.done < max((1 - _SETTLING) * self.steps, _WARM_UP_STEPS))
        loss = lesson.loss(self.logits, *batch)
        loss.backward()
        nn.utils.clip_grad_norm_(self.net.parameters(), 2.0)
        rate = _LEARNING_RATE * min((self.done + 1) / _WARM_UP_STEPS, 1, 1.4 * (1 - self.done / self.steps))
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
            optimiser.zero_grad()
        self.done += 1
        return loss.detach()

    def state(self) -> dict[str, np.ndarray]:
        """Everything that `restore` needs, as plain arrays."""
        tensors = {f"net/{name}": value for name, value in self.net.state_dict().items()}
        for number, optimiser in enumerate(self.optimisers):
            for index, values in optimiser.state_dict()["state"].items():
                tensors.update({f"{number}/{index}/{name}": value for name, value in values.items()})
        return {"done": np.array(self.done), **{name: value.cpu().numpy() for name, value in tensors.items()}}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.done = int(state["done"])
        self.net.load_state_dict({name: torch.tensor(state[f"net/{name}"]) for name in self.net.state_dict()})
        for number, optimiser in enumerate(self.optimisers):
            saved = optimiser.state_dict()
            for key in state:
                if key.startswith(f"{number}/"):
                    _, index, name = key.split("/")
                    saved["state"].setdefault(int(index), {})[name] = torch.tensor(state[key])
            optimiser.load_state_dict(saved)


def overlap_loss(logits: torch.Tensor, truth: torch.Tensor, seen: torch.Tensor) -> torch.Tensor:
    """Cross-entropy and soft Dice of each output, where its truth is known.

    Dice is taken over pairs of patches: in a whole batch, the largest tumour would drown every small one.
    """
    logits = logits.float().contiguous()
    entropy = (functional.binary_cross_entropy_with_logits(logits, truth, reduction="none") * seen).mean((0, 2, 3, 4))
    chance, truth = torch.sigmoid(logits) * seen, truth * seen

    def in_pairs(image: torch.Tensor) -> torch.Tensor:
        return image.sum((2, 3, 4)).unflatten(0, (-1, 2)).sum(1) + 200

    dice = in_pairs(2 * chance * truth) / in_pairs(chance * chance + truth * truth)
    return 3 * entropy + 1 - dice.mean(0)
