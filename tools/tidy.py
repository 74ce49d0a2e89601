#!/usr/bin/env python3
"""Runs clang-tidy on each compilation unit of a build: tidy.py BUILD_FOLDER [FILE ...]

A unit that passed is skipped until it, a project header that it includes, or the settings change.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "anabranch" / "tidy"
INCLUDE = re.compile(r'^#include ["<]([^">]+)', re.MULTILINE)
ZIG_FLAG = re.compile(r"-isystem \S+|(?<= )-D\S+")
COMMAND = [
    str(Path(sys.executable).with_name("clang-tidy")),
    "--quiet",
    f"--config-file={ROOT / '.clang-tidy'}",
    # Warnings are the compiler's business, and some of its flags are not clang's.
    "--extra-arg=-w",
    "--extra-arg=-Qunused-arguments",
    # One instruction set shows all of a Highway file's code.
    "--extra-arg=-DHWY_COMPILE_ONLY_STATIC",
]


@cache
def included_by(file: Path) -> list[Path]:
    folders = [file.parent, ROOT, ROOT / "src", ROOT / "include", ROOT / "tests"]
    names = INCLUDE.findall(file.read_text())
    return [folder / name for name in names for folder in folders if (folder / name).is_file()]


def fingerprint(source: Path) -> str:
    files, unread = {ROOT / ".clang-tidy"}, [source]
    while unread:
        file = unread.pop()
        if file not in files:
            files.add(file)
            unread += included_by(file)
    contents = (file.read_bytes() for file in sorted(files))
    return hashlib.sha256(b"\0".join([" ".join(COMMAND).encode(), *contents])).hexdigest()


def passes(source: Path, database: Path) -> bool:
    stamp = PASSED / fingerprint(source)
    if stamp.exists():
        return True
    result = subprocess.run([*COMMAND, "-p", database, source], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def commands_for_packages() -> list[dict[str, str]]:
    """For the sources that only the packages compile. Zig knows the headers for Windows."""
    zig = ROOT / "build-windows-x86_64/zig/ziglang/zig"
    words = subprocess.run(
        [zig, "c++", "-target", "x86_64-windows-gnu", "-E", "-xc++", os.devnull],
        env=os.environ | {"ZIG_VERBOSE_CC": "1"},
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    # Its compiler's own headers are not for another version of Clang.
    flags = [flag for flag in ZIG_FLAG.findall(words) if not flag.endswith("/lib/include")]
    windows = f"c++ --target=x86_64-windows-gnu -std=c++20 -Isrc -nostdlibinc {' '.join(flags)}"
    patterns = {
        "src/base/os/windows/*.cc": windows,
        "packaging/libraries/*.c": "cc",
        "tests/windows/*.c": "cc -Iinclude",
    }
    return [
        {"directory": str(ROOT), "file": str(file), "command": f"{command} -c {file}"}
        for pattern, command in patterns.items()
        for file in ROOT.glob(pattern)
    ]


def write_database(build: Path) -> Path:
    """The build's compilation database without the flags that only GCC knows, and those others."""
    folder = build / "tidy"
    folder.mkdir(exist_ok=True)
    commands = re.sub(r" -fvect-cost-model=\w+", "", (build / "compile_commands.json").read_text())
    entries = json.loads(commands) + commands_for_packages()
    (folder / "compile_commands.json").write_text(json.dumps(entries))
    return folder


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    database = write_database(build)
    entries = json.loads((database / "compile_commands.json").read_text())
    files = sys.argv[2:] or [entry["file"] for entry in entries]
    sources = sorted({Path(file).resolve() for file in files})
    sources = [source for source in sources if not source.is_relative_to(build / "generated")]
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: passes(source, database), sources))
    print(f"clang-tidy: {results.count(False)} of {len(results)} units have findings")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
