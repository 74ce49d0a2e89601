"""Settings of the whole process."""

import os

from anabranch import _native


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Adds a shared library's ops, kernels and graph optimizer."""
    _native.load_plugin(os.fsencode(path))


def set_memory_limit(size: int | None) -> None:
    """Bounds the bytes held in tensors, packed weights and working space, from now on."""
    _native.set_memory_limit(size or 0)


def set_weight_cache(folder: str | os.PathLike[str] | None, size: int | None = None) -> None:
    """From now on, keeps at most `size` bytes of packed weights in `folder`, and maps them."""
    _native.set_weight_cache(os.fsencode(folder or ""), size or 0)
