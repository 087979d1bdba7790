"""The targets of the Flax recipes. `python flax_models.py resnet18 fresh.safetensors` saves one for --like."""

import sys

import jax
import numpy as np
from flax import nnx, traverse_util
from safetensors.flax import load_file, save_file


def convolution(inputs: int, outputs: int, size: int, stride: int, rngs: nnx.Rngs) -> tuple[nnx.Conv, nnx.BatchNorm]:
    layer = nnx.Conv(inputs, outputs, (size, size), stride, padding=size // 2, use_bias=False, rngs=rngs)
    return layer, nnx.BatchNorm(outputs, use_running_average=True, rngs=rngs)


class Residual(nnx.Module):
    def __init__(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> None:
        self.stride = outputs // inputs
        self.conv1, self.bn1 = convolution(inputs, outputs, 3, self.stride, rngs)
        self.conv2, self.bn2 = convolution(outputs, outputs, 3, 1, rngs)
        if self.stride > 1:
            self.conv3, self.bn3 = convolution(inputs, outputs, 1, self.stride, rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        shortcut = self.bn3(self.conv3(x)) if self.stride > 1 else x
        return nnx.relu(self.bn2(self.conv2(nnx.relu(self.bn1(self.conv1(x))))) + shortcut)


class ResNet18(nnx.Module):
    def __init__(self, rngs: nnx.Rngs) -> None:
        self.conv1, self.bn1 = convolution(3, 64, 7, 2, rngs)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nnx.List([Residual(max(width // 2, 64), width, rngs), Residual(width, width, rngs)])
            for width in (64, 128, 256, 512)
        )
        self.fc = nnx.Linear(512, 1000, rngs=rngs)

    def __call__(self, images: jax.Array) -> jax.Array:
        x = nnx.max_pool(nnx.relu(self.bn1(self.conv1(images))), (3, 3), (2, 2), [(1, 1), (1, 1)])
        for block in (*self.layer1, *self.layer2, *self.layer3, *self.layer4):
            x = block(x)
        return self.fc(x.mean(axis=(1, 2)))


class Block(nnx.Module):
    def __init__(self, rngs: nnx.Rngs) -> None:
        self.ln_1, self.ln_2 = (nnx.LayerNorm(768, epsilon=1e-5, rngs=rngs) for _ in range(2))
        self.attn = nnx.MultiHeadAttention(12, 768, decode=False, rngs=rngs)
        self.c_fc, self.c_proj = nnx.Linear(768, 3072, rngs=rngs), nnx.Linear(3072, 768, rngs=rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        x = x + self.attn(self.ln_1(x), mask=nnx.make_causal_mask(x[..., 0]))
        return x + self.c_proj(nnx.gelu(self.c_fc(self.ln_2(x))))


class GPT2(nnx.Module):
    def __init__(self, rngs: nnx.Rngs) -> None:
        self.wte, self.wpe = nnx.Embed(50257, 768, rngs=rngs), nnx.Embed(1024, 768, rngs=rngs)
        self.h, self.ln_f = nnx.List([Block(rngs) for _ in range(6)]), nnx.LayerNorm(768, epsilon=1e-5, rngs=rngs)

    def __call__(self, tokens: jax.Array) -> jax.Array:
        x = self.wte(tokens) + self.wpe(np.arange(tokens.shape[1]))
        for block in self.h:
            x = block(x)
        return self.wte.attend(self.ln_f(x))


MODELS = {"resnet18": ResNet18, "distilgpt2": GPT2}


def save_fresh(model: str, path: str) -> None:
    weights = traverse_util.flatten_dict(nnx.to_pure_dict(nnx.state(MODELS[model](nnx.Rngs(0)))))
    save_file({".".join(map(str, keys)): array for keys, array in weights.items()}, path)


def answers(model: str, path: str, inputs: np.ndarray) -> np.ndarray:
    """Flax checks neither for missing names nor for wrong shapes."""
    network = MODELS[model](nnx.Rngs(0))
    state = nnx.state(network)
    nnx.replace_by_pure_dict(state, traverse_util.unflatten_dict(load_file(path), sep="."))
    nnx.update(network, state)
    return np.asarray(network(inputs))


if __name__ == "__main__":
    save_fresh(*sys.argv[1:])
