"""The steps that follow a transformer in sentence-transformers: pooling, Dense and Normalize."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from covey.engine.arrays import Array

Step = Callable[[Array], Array]

# Each takes one text's token vectors (tokens, width), and their positions, counted from 1.
POOLINGS: dict[str, Callable[[Array, Array], Array]] = {
    "cls": lambda tokens, _: tokens[0],
    "lasttoken": lambda tokens, _: tokens[-1],
    "max": lambda tokens, _: tokens.max(axis=0),
    "mean": lambda tokens, _: tokens.mean(axis=0),
    "mean_sqrt_len_tokens": lambda tokens, _: tokens.sum(axis=0) / np.sqrt(len(tokens)),
    "weightedmean": lambda tokens, positions: np.average(tokens, axis=0, weights=positions),
}
ACTIVATIONS: dict[str, Step] = {
    "Identity": lambda vectors: vectors,
    "ReLU": lambda vectors: np.maximum(vectors, 0),
    "Tanh": np.tanh,
}
_LEAST_LENGTH = 1e-12  # as in torch.nn.functional.normalize


def pool(tokens: Array, modes: tuple[str, ...], skipped: int) -> Array:
    """Return one vector for a text's tokens, without the first `skipped`, which are a prompt's."""
    kept = tokens[skipped:]
    if not len(kept):  # A vector of zeros gets no group.
        return np.zeros(len(modes) * tokens.shape[1])
    positions = 1 + np.arange(skipped, len(tokens))
    return np.concatenate([POOLINGS[mode](kept, positions) for mode in modes])


@dataclass(frozen=True)
class Dense:
    file: str  # of the weights, within the model's folder
    activation: str

    def load(self, folder: Path) -> Step:
        from safetensors.numpy import load_file

        tensors = load_file(folder / self.file)
        weight, bias = tensors["linear.weight"], tensors.get("linear.bias", 0)
        return lambda vectors: ACTIVATIONS[self.activation](vectors @ weight.T + bias)


@dataclass(frozen=True)
class Normalize:
    def load(self, folder: Path) -> Step:
        def normalize(vectors: Array) -> Array:
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
            return vectors / np.maximum(lengths, _LEAST_LENGTH)

        return normalize
