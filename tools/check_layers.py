#!/usr/bin/env python3
"""Checks that each folder includes only from those that it is built on."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parent.parent
SYSTEMS = "base/os"  # It comes before all else, and the clients may use it too.
# The floors of src/, each with its rooms if it has any. Both may use only what comes before them.
FLOORS = {
    "base": [],
    "tensor": [],
    "format": [
        "schema",
        "bytes",
        "records",
        "proto",
        "cache",
        "checkpoint",
        "media",
        "mlir",
        "text",
        "model",
    ],
    "compute": ["simd", "copy", "map", "reduce", "gemm", "conv", "narrow", "chain"],
    "framework": [],
    "ops": [],
    "graph": [],
    "tflite": [],
    "autodiff": [],
    "compiler": [],
    "pjrt": ["export", "device"],
    "runtime": ["plan", "session", "eager", "model"],
    "dataset": [],
    "stablehlo": [],
    "quantize": [],
    "parallel": [],
    "remote": [],
    "train": [],
    "capi": ["common", "graph", "eager", "plugin", "ab"],
}
INSIDE = [
    place
    for floor, rooms in FLOORS.items()
    for place in ([f"{floor}/{room}" for room in rooms] or [floor])
]
PUBLIC = ["anabranch", "tensorflow"]
# The clients of the C ABI, with what each may use besides it.
DATA = [f"data/{room}" for room in ("common", "read", "formats", "write", "run", "tune")]
SERVE = [f"serve/{room}" for room in ("schema", "models", "protocol", "run", "http", "grpc")]
CLIENTS = {
    **{room: DATA + SERVE[: index + 1] for index, room in enumerate([*SERVE, "serve"])},
    **{room: DATA[: index + 1] for index, room in enumerate(DATA)},
    "cli": [*DATA, "cli"],
    "python/native": [*DATA, "cli/commands.h"],
    "lite": ["lite", "tflite/schema_generated.h"],
    "examples": [],
    "include": [],
}
OURS = {*FLOORS, *PUBLIC, "data", "cli", "lite", "python", "serve", "src", ".."}
INCLUDE = re.compile(r'^#include ["<]([^">]+)', re.MULTILINE)
# An op gets its permissions from its run, and must not help itself to the host's.
HOSTS_FILES = re.compile(r"\b(OfHost|fopen|[io]?fstream|filesystem)\b")
SYSTEMS_OWN = re.compile(
    r"^#include <(sys/|arpa/|netinet/|(dirent|dlfcn|fcntl|fnmatch|glob|iconv|link|malloc|poll"
    r"|pthread|sched|semaphore|signal|spawn|unistd|windows)\.h|csignal).*|\b(_WIN32|__linux__|__APPLE__)\b",
    re.MULTILINE,
)
# A library may not change its host's signals, streams or limits.
PROGRAMS_OWN = re.compile(r'"base/os/(program|service)\.h"')


def is_in(path: str, place: str) -> bool:
    return (path + "/").startswith(place + "/")


def allowed_in(path: str) -> list[str] | None:
    """None for a file that is in no known folder."""
    if is_in(path, f"src/{SYSTEMS}"):
        return [SYSTEMS]
    for client, allowed in CLIENTS.items():
        if is_in(path, client):
            return PUBLIC + allowed + ([] if client in ("examples", "include") else [SYSTEMS])
    for index, place in enumerate(INSIDE):
        if is_in(path, f"src/{place}"):
            below = INSIDE[: index + 1]
            if is_in(place, "compute"):  # It knows dtypes and shapes, and no file format.
                return [each for each in below if not is_in(each, "format")]
            return below + (PUBLIC if is_in(place, "capi") else [])
    return None


def violations_in(path: str, text: str) -> Iterator[str]:
    allowed = allowed_in(path)
    if allowed is None:
        yield f"{path} is in no room that tools/check_layers.py knows"
        return
    for included in INCLUDE.findall(text):
        if included.split("/")[0] in OURS and not any(is_in(included, ok) for ok in allowed):
            yield f"{path} must not include {included}"
    if not path.startswith((f"src/{SYSTEMS}/", "include/tensorflow/")):
        if found := SYSTEMS_OWN.search(text):
            yield f"{path} must leave {found[0]} to src/{SYSTEMS}"
        if path.startswith(("src/", "lite/")) and (found := PROGRAMS_OWN.search(text)):
            yield f"{path} must not include {found[0]}"
    if path.startswith(("src/ops/", "src/dataset/", "src/framework/")) and (
        found := HOSTS_FILES.search(text)
    ):
        yield f"{path} must not use {found[0]}: take paths from Call::PathOf"


def violations() -> Iterator[str]:
    for folder in ("src", "include", "data", "cli", "lite", "serve", "python/native", "examples"):
        for file in sorted((ROOT / folder).rglob("*")):
            if file.suffix in (".c", ".cc", ".h"):
                yield from violations_in(file.relative_to(ROOT).as_posix(), file.read_text())


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or None)
