"""Usage: pytorch_side.py MODEL FOLDER. Writes model.pt, and inputs with PyTorch's answers, to FOLDER.

PyTorch may have a Python of its own. ResNet-18's weights come from FOLDER/weights.npz.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional


def resnet18(folder):
    weights = {name: torch.from_numpy(array) for name, array in np.load(folder / "weights.npz").items()}

    def layer(x, kernel, norm, stride):
        kernel = weights[f"{kernel}.weight"]
        numbers = (weights[f"{norm}.{name}"] for name in ("running_mean", "running_var", "weight", "bias"))
        return functional.batch_norm(functional.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2), *numbers)

    images = torch.randn(2, 3, 96, 80)
    x = functional.max_pool2d(layer(images, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block in (f"layer{stage}.{number}." for stage in "1234" for number in "01"):
        stride = 2 if f"{block}downsample.0.weight" in weights else 1
        y = layer(layer(x, f"{block}conv1", f"{block}bn1", stride).relu(), f"{block}conv2", f"{block}bn2", 1)
        x = (y + (layer(x, f"{block}downsample.0", f"{block}downsample.1", 2) if stride == 2 else x)).relu()
    logits = functional.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"])
    return weights, images.movedim(1, -1), logits


def distilgpt2(folder):
    import transformers

    model = transformers.GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2").eval()
    tokens = torch.randint(50257, (2, 9), dtype=torch.int32)
    return model.state_dict(), tokens, model(tokens).logits


def recurrent(folder):
    lstm, gru = torch.nn.LSTM(5, 7, batch_first=True), torch.nn.GRU(7, 6, batch_first=True)
    steps = 3 * torch.randn(2, 11, 5)
    return torch.nn.ModuleDict({"lstm": lstm, "gru": gru}).state_dict(), steps, gru(lstm(steps)[0])[0]


if __name__ == "__main__":
    torch.manual_seed(0)
    folder = Path(sys.argv[2])
    with torch.no_grad():
        weights, inputs, answers = globals()[sys.argv[1]](folder)
    torch.save(weights, folder / "model.pt")
    np.savez(folder / "answers.npz", inputs=inputs.numpy(), answers=answers.numpy())
