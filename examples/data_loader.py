"""Feeds a DataLoader with random crops, through the default collate and through restride's, and times both."""

import functools
import time

import torch

import restride.torch

SIDE, MEAN, STD = 224, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]

torch.manual_seed(0)
torch.set_num_threads(1)
# Decoded images, each of its own size, and their labels.
images = [torch.randint(256, (256 + i, 380 - i, 3), dtype=torch.uint8) for i in range(64)]
samples = [(images[i % 64], i % 10) for i in range(1536)]


class Augmented(torch.utils.data.Dataset):
    """The usual way: each sample is cropped, flipped, cast and normalised, and then copied into the batch."""

    mean, std = torch.tensor(MEAN).view(3, 1, 1), torch.tensor(STD).view(3, 1, 1)

    def __len__(self) -> int:
        return len(samples)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        image, label = samples[index]
        top, left = (int(torch.randint(extent - SIDE + 1, ())) for extent in image.shape[:2])
        crop = image[top : top + SIDE, left : left + SIDE].permute(2, 0, 1)
        crop = crop.flip(2) if torch.rand(()) < 0.5 else crop
        return crop.float().div_(255).sub_(self.mean).div_(self.std), label


def corners(batch: list[torch.Tensor]) -> dict[str, list[int]]:
    return {axis: [int(torch.randint(x.shape[i] - SIDE + 1, ())) for x in batch] for i, axis in enumerate("HW")}


def flips(batch: list[torch.Tensor]) -> dict[str, torch.Tensor]:
    return {"W": torch.rand(len(batch)) < 0.5}


# restride's way: the dataset gives images as they are, and the batch is made in one pass.
window = {"size": {"H": SIDE, "W": SIDE}, "start": corners, "flip": flips}
collate = functools.partial(restride.torch.collate, **window, dtype="float32", scale=1 / 255, mean=MEAN, std=STD)

if __name__ == "__main__":
    for workers in (0, 2):
        for name, dataset, function in [("default", Augmented(), None), ("restride", samples, collate)]:
            loader = torch.utils.data.DataLoader(
                dataset, 64, collate_fn=function, num_workers=workers, pin_memory=torch.cuda.is_available()
            )
            start = time.perf_counter()
            count = sum(len(batch) for batch, _ in loader)
            print(f"{workers} workers, {name} collate: {count / (time.perf_counter() - start):.0f} images per second")
