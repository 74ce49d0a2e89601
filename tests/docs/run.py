"""Runs every example in the README and docs/, in the README's order: run.py BUILD_FOLDER

They share one scratch copy of the checkout, in which /tmp/ stands for a folder of its own. Each
page starts at its root.

- A block whose first line is a comment with a file's name is written to that file.
- A page's `sh` blocks are one script. A line that ends in "# On HOST." is a server on that host.
- A page's `python` blocks are one program, and so are its `cpp` and its `c` blocks.
- A comment above a block says otherwise: <!-- run by: WHAT --> or <!-- inside the library -->.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"(?:<!-- ([^\n]*) -->\n\n?)?```(\w*)\n(.*?)```", re.DOTALL)
FILE_NAME = re.compile(r"(?://|#) ([\w/]+\.\w+)\n")
SERVER = re.compile(r"^(.*?) +# On (\w+)\.$", re.MULTILINE)
LINK = "-Iinclude -Lbuild/lib -ltensorflow -Wl,-rpath,$PWD/build/lib -o page && ./page"
PROGRAMS = {
    "cpp": (
        "#include <anabranch/anabranch.h>\nusing namespace anabranch;\nint main() {{\n{}}}\n",
        f"c++ -std=c++20 page.cpp {LINK}",
    ),
    "c": (
        "#include <anabranch/c_api.h>\nint main(void) {{\n{}return TF_GetCode(status);\n}}\n",
        f"cc page.c {LINK}",
    ),
    "python": ("{}", f"{sys.executable} page.python"),
    "inside": (
        '#include "framework/op.h"\nnamespace ab {{\n{}}}\n',
        f"c++ -std=c++20 -fsyntax-only -I{ROOT}/src -xc++ page.inside",
    ),
}


def pages():
    readme = ROOT / "README.md"
    linked = [
        ROOT / path for path in re.findall(r"^\| \[.*?\]\((docs/.*?)\)", readme.read_text(), re.M)
    ]
    if unlisted := set((ROOT / "docs").glob("*.md")) - set(linked):
        sys.exit(f"The README's table lacks {unlisted}")
    return [readme, *linked]


def script_of(page, scratch):
    """Writes the page's files, and returns a script that runs its examples."""
    commands, programs = [], {}
    for note, language, text in BLOCK.findall(page.read_text()):
        text = text.replace("/tmp/", f"{scratch}/tmp/")
        if note.startswith("run by:"):
            continue
        if name := FILE_NAME.match(text):
            (scratch / name[1]).parent.mkdir(exist_ok=True)
            (scratch / name[1]).write_text(text)
        elif language == "sh":
            commands.append(SERVER.sub(r"on \2 \1 &", text))
        elif language != "text":
            kind = "inside" if note == "inside the library" else language
            programs[kind] = programs.get(kind, "") + text
    for kind, text in programs.items():
        frame, command = PROGRAMS[kind]
        (scratch / f"page.{kind}").write_text(frame.format(text))
        commands.append(f"cd {scratch}\n{command}")
    return "\n".join(commands)


def prepare(scratch, build):
    for folder in ("examples", "include", "tests/data"):
        shutil.copytree(ROOT / folder, scratch / folder)
    (scratch / "build").symlink_to(build)
    (scratch / "tmp").mkdir()
    prefix = scratch / "installed"
    subprocess.check_output(["cmake", "--install", build, "--prefix", prefix])
    return {
        **os.environ,
        "PATH": f"{build}/bin:{os.environ['PATH']}",
        "PYTHONPATH": str(build / "python"),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig"),
        "CMAKE_PREFIX_PATH": str(prefix),
        # What mpirun needs to be told in a small container.
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_pml": "ob1",
    }


def main():
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        environment = prepare(scratch, Path(sys.argv[1]).resolve())
        for page in pages():
            script = script_of(page, scratch)
            (scratch / "page.sh").write_text(f"set -euxo pipefail\n{script}\n")
            shell = ROOT / "tests/cluster/two-hosts" if SERVER.search(page.read_text()) else "bash"
            result = subprocess.run(
                [shell, "page.sh"],
                cwd=scratch,
                env=environment,
                text=True,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
            outcome = {0: "ok", 77: "skipped: no network namespaces"}.get(result.returncode)
            print(f"{page.relative_to(ROOT)}:", outcome or f"FAILED\n{result.stdout}")
            failures += outcome is None
    return failures


if __name__ == "__main__":
    sys.exit(main())
