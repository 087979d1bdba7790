"""The targets of the Keras recipes. `python keras_models.py resnet18 fresh.weights.h5` saves one for --like."""

import sys

import keras
import numpy as np
from keras import KerasTensor, layers, ops


def convolution(x: KerasTensor, outputs: int, size: int, stride: int) -> KerasTensor:
    """Keras's "same" pads a strided convolution on other sides than PyTorch does."""
    padded = layers.ZeroPadding2D(size // 2)(x) if size > 1 else x
    return layers.BatchNormalization(epsilon=1e-5)(layers.Conv2D(outputs, size, stride, use_bias=False)(padded))


def resnet18() -> keras.Model:
    images = keras.Input((None, None, 3))
    x = layers.MaxPool2D(3, 2)(layers.ZeroPadding2D(1)(layers.ReLU()(convolution(images, 64, 7, 2))))
    for width in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = width // x.shape[-1]
        y = convolution(layers.ReLU()(convolution(x, width, 3, stride)), width, 3, 1)
        x = layers.ReLU()(layers.Add()([y, convolution(x, width, 1, stride) if stride > 1 else x]))
    return keras.Model(images, layers.Dense(1000)(layers.GlobalAveragePooling2D()(x)))


class Block(layers.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.ln_1, self.ln_2 = (layers.LayerNormalization(epsilon=1e-5) for _ in range(2))
        self.attn, self.c_fc, self.c_proj = layers.MultiHeadAttention(12, 64), layers.Dense(3072), layers.Dense(768)

    def call(self, x: KerasTensor) -> KerasTensor:
        y = self.ln_1(x)
        x = x + self.attn(y, y, use_causal_mask=True)
        return x + self.c_proj(ops.gelu(self.c_fc(self.ln_2(x)), approximate=True))


class GPT2(layers.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.wte, self.wpe = layers.Embedding(50257, 768), layers.Embedding(1024, 768)
        self.h, self.ln_f = [Block() for _ in range(6)], layers.LayerNormalization(epsilon=1e-5)

    def call(self, tokens: KerasTensor) -> KerasTensor:
        x = self.wte(tokens) + self.wpe(ops.arange(tokens.shape[1]))
        for block in self.h:
            x = block(x)
        return ops.matmul(self.ln_f(x), ops.transpose(self.wte.embeddings))


def distilgpt2() -> keras.Model:
    model = keras.Sequential([GPT2()])
    model(np.zeros((1, 2), "int32"))
    return model


def recurrent() -> keras.Model:
    steps = [layers.LSTM(7, return_sequences=True), layers.GRU(6, return_sequences=True)]
    return keras.Sequential([keras.Input((None, 5)), *steps])


MODELS = {"resnet18": resnet18, "distilgpt2": distilgpt2, "recurrent": recurrent}


def save_fresh(model: str, path: str) -> None:
    MODELS[model]().save_weights(path)


def answers(model: str, path: str, inputs: np.ndarray) -> np.ndarray:
    network = MODELS[model]()
    network.load_weights(path)
    return ops.convert_to_numpy(network(inputs))


if __name__ == "__main__":
    save_fresh(*sys.argv[1:])
