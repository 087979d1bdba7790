"""What the Python environment offers to the compiled code, for both the package and the program."""

import os
import sys

CUDNN_VARIABLE = "RESTRIDE_CUDNN_LIBRARY"


def preferred_cudnn() -> str:
    """The library that the user named, else pip's or conda's, which PyTorch and JAX load too. Empty if none."""
    folders = [os.path.join(entry, "nvidia", "cudnn", "lib") for entry in sys.path if isinstance(entry, str)]
    if os.path.isdir(os.path.join(sys.prefix, "conda-meta")):
        folders.append(os.path.join(sys.prefix, "lib"))
    paths = (os.path.abspath(os.path.join(folder, "libcudnn.so.9")) for folder in folders)
    return os.environ.get(CUDNN_VARIABLE) or next(filter(os.path.isfile, paths), "")
