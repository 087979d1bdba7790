"""The targets of the MLX recipes. `python mlx_models.py resnet18 fresh.safetensors` saves one for --like."""

import sys

import mlx.core as mx
import numpy as np
from mlx import nn


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm(outputs)
        shortcut = [nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm(outputs)] if stride > 1 else []
        self.downsample = nn.Sequential(*shortcut)

    def __call__(self, x: mx.array) -> mx.array:
        return nn.relu(self.bn2(self.conv2(nn.relu(self.bn1(self.conv1(x))))) + self.downsample(x))


class ResNet18(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(Residual(max(width // 2, 64), width), Residual(width, width)) for width in (64, 128, 256, 512)
        )
        self.fc = nn.Linear(512, 1000)

    def __call__(self, images: mx.array) -> mx.array:
        x = nn.MaxPool2d(3, 2, 1)(nn.relu(self.bn1(self.conv1(images))))
        return self.fc(self.layer4(self.layer3(self.layer2(self.layer1(x)))).mean(axis=(1, 2)))


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.ln_1, self.attn = nn.LayerNorm(768), nn.MultiHeadAttention(768, 12, bias=True)
        self.ln_2, self.c_fc, self.c_proj = nn.LayerNorm(768), nn.Linear(768, 3072), nn.Linear(3072, 768)

    def __call__(self, x: mx.array) -> mx.array:
        y = self.ln_1(x)
        x = x + self.attn(y, y, y, nn.MultiHeadAttention.create_additive_causal_mask(x.shape[1]))
        return x + self.c_proj(nn.gelu_approx(self.c_fc(self.ln_2(x))))


class GPT2(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.wte, self.wpe = nn.Embedding(50257, 768), nn.Embedding(1024, 768)
        self.h, self.ln_f = [Block() for _ in range(6)], nn.LayerNorm(768)

    def __call__(self, tokens: mx.array) -> mx.array:
        x = self.wte(tokens) + self.wpe(mx.arange(tokens.shape[1]))
        for block in self.h:
            x = block(x)
        return self.wte.as_linear(self.ln_f(x))


MODELS = {"resnet18": ResNet18, "distilgpt2": GPT2}


def save_fresh(model: str, path: str) -> None:
    MODELS[model]().save_weights(path)


def answers(model: str, path: str, inputs: np.ndarray) -> np.ndarray:
    network = MODELS[model]().load_weights(path)
    network.eval()
    return np.array(network(mx.array(inputs)))


if __name__ == "__main__":
    save_fresh(*sys.argv[1:])
