"""Settings of the whole process."""

import os

from anabranch import _native


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Adds a shared library's ops, kernels and graph optimizer."""
    _native.load_plugin(os.fsencode(path))


def load_pjrt_plugin(plugin: str | os.PathLike[str], /, **options: str | float) -> list[str]:
    """Adds the devices of a library, or of an installed wheel, and returns all accelerators' names.

    Models that are loaded afterwards run on the first. `options` are the plugin's own.
    """
    # It takes longer to import than this whole package.
    from importlib import metadata

    place = os.fspath(plugin)
    if place and not os.path.exists(place):
        files = [file for wheel in metadata.distributions(name=place) for file in wheel.files or ()]
        place = next((str(file.locate()) for file in files if file.suffix == ".so"), place)
    for name, value in options.items():
        place += f",{name}={str(value).lower() if isinstance(value, bool) else value}"
    _native.load_pjrt_plugin(os.fsencode(place))
    return _native.Context(1, 0).accelerators()


def set_memory_limit(size: int | None) -> None:
    """Bounds the bytes held in tensors, packed weights and working space, from now on."""
    _native.set_memory_limit(size or 0)


def set_weight_cache(folder: str | os.PathLike[str] | None, size: int | None = None) -> None:
    """From now on, keeps at most `size` bytes of packed weights in `folder`, and maps them."""
    _native.set_weight_cache(os.fsencode(folder or ""), size or 0)
