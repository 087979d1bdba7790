"""Trains a small network on images whose batch is the fastest axis in memory, as Julia's x[n,c,h,w] is."""

import torch

import restride.torch as rt

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)

# Noise with a bright row or a bright column, which is the label. The subscripts are (W, H, C, N).
labels = torch.arange(64, device=device) % 2
images = torch.randn(12, 10, 3, 64, device=device)
images[5, :, :, labels == 0] += 2
images[:, 4, :, labels == 1] += 2

first, norm, last = torch.nn.Conv2d(3, 8, 3, bias=False), torch.nn.BatchNorm2d(8), torch.nn.Conv2d(8, 2, 3)
network = torch.nn.ModuleList([first, norm, last]).to(device)


def predict(x: torch.Tensor) -> torch.Tensor:
    x = rt.convolution(x, first.weight, axes="WHCN", padding="same")
    x = rt.batch_norm(x, norm.running_mean, norm.running_var, norm.weight, norm.bias, network.training, axes="WHCN")
    x = rt.pooling(x.relu(), 2, axes="WHCN")
    return rt.convolution(x, last.weight, last.bias, axes="WHCN").mean((0, 1)).T


optimizer = torch.optim.Adam(network.parameters(), lr=0.02)
for _ in range(40):
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(predict(images), labels).backward()
    optimizer.step()

network.eval()
with torch.no_grad():
    accuracy = (predict(images).argmax(1) == labels).float().mean().item()
print(f"accuracy {accuracy:.2f}")
