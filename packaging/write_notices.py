#!/usr/bin/env python3
"""write_notices.py PLATFORM VERSION

Writes the licences of others' code in a platform's packages, and their bill of materials in
CycloneDX, to build-PLATFORM/notices/.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

ROOT = Path(__file__).resolve().parent.parent


@dataclass
class Component:
    name: str
    version: str
    kind_of_url: str
    licences: list[Path]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def of_source(name: str) -> Component:
    debian = ROOT / "build-sources" / name / "debian"
    version = output_of("dpkg-parsechangelog", "-l", debian / "changelog", "-S", "Version")
    return Component(name, version, "deb/debian", [debian / "copyright"])


def of_binary(name: str, foreign_root: Path) -> Component:
    """A cross build has unpacked its own packages. The others take this machine's."""
    licence = Path("usr/share/doc", name, "copyright")
    if not foreign_root.exists():
        version = output_of("dpkg-query", "--show", "--showformat=${Version}", name)
        return Component(name, version, "deb/debian", ["/" / licence])
    rows = (row.split("\t") for row in (foreign_root / "versions.tsv").read_text().splitlines())
    version = next(version for package, version in rows if package.split(":")[0] == name)
    return Component(name, version, "deb/debian", [foreign_root / licence])


def components(platform: str, folder: Path) -> Iterator[Component]:
    for line in (ROOT / "packaging/components.tsv").read_text().splitlines():
        if line.startswith("#"):
            continue
        name, kind, system = line.split("\t")
        if system == "all" or platform.startswith(system):
            yield of_source(name) if kind == "source" else of_binary(name, folder / "debian")
    if platform.startswith("windows"):
        zig = folder / "zig/ziglang"
        runtimes = [zig / "LICENSE", zig / "lib/libcxx/LICENSE.TXT", zig / "lib/libc/mingw/COPYING"]
        yield Component("ziglang", output_of(zig / "zig", "version"), "pypi", runtimes)


def licence_text(parts: list[Component]) -> str:
    """Each one's licences, then the standard texts that those refer to."""
    texts = [(part.name, file.read_text()) for part in parts for file in part.licences]
    pattern = r"/usr/share/common-licenses/[\w.-]*\w"
    named = sorted({Path(path) for _, text in texts for path in re.findall(pattern, text)})
    texts += [(path.name, path.read_text()) for path in named if path.exists()]
    return "".join(f"======== {name} ========\n\n{text}\n" for name, text in texts)


def bill(platform: str, version: str, parts: list[Component]) -> str:
    product = {"type": "library", "name": f"anabranch-{platform}", "version": version}
    entries = [
        {
            "type": "library",
            "name": part.name,
            "version": part.version,
            "purl": f"pkg:{part.kind_of_url}/{quote(part.name)}@{quote(part.version)}",
        }
        for part in parts
    ]
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "version": 1,
        "metadata": {"component": product},
        "components": entries,
    }
    return json.dumps(document, indent=2) + "\n"


def main(platform: str, version: str) -> None:
    folder = ROOT / f"build-{platform}"
    parts = list(components(platform, folder))
    notices = folder / "notices"
    notices.mkdir(exist_ok=True)
    (notices / "THIRD_PARTY_LICENSES").write_text(licence_text(parts))
    (notices / "bom.cdx.json").write_text(bill(platform, version, parts))


if __name__ == "__main__":
    main(*sys.argv[1:])
