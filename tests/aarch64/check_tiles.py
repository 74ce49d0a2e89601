"""Shows from the disassembly that no tile's inner loop spills a vector: check_tiles.py PROGRAM"""

import re
import subprocess
import sys

PRODUCT = re.compile(r"\t(fmla|sdot|usdot|smull|smlal)2?\tv")
SPILL = re.compile(r"\t(ldr|str|ldp|stp|ld1|st1)\t\{?[qv]\d.*\[(sp|x29)")
BRANCH = re.compile(r"\t(?:b\.\w+|[ct]bn?z)\t.*?(\w+) <")


def inner_loops(body):
    lines = {int(line.split(":")[0], 16): line for line in body.splitlines()}
    jumps = [(int(to[1], 16), at) for at, line in lines.items() if (to := BRANCH.search(line))]
    loops = [(begin, end) for begin, end in jumps if begin < end]
    for begin, end in loops:
        if not any(begin <= first and last < end for first, last in loops):
            yield "\n".join(line for at, line in lines.items() if begin <= at <= end)


def main():
    words = ["aarch64-linux-gnu-objdump", "-dCz", "--no-show-raw-insn", sys.argv[1]]
    text = subprocess.check_output(words, text=True).replace("(anonymous namespace)::", "")
    functions = re.findall(
        r"^\w+ <[^\n]*::(MultiplyTiles<[^\n]*?>)\([^\n]*\n(.*?)\n\n", text, re.M | re.S
    )
    spilling = set()
    for name, body in functions:
        loop = max(inner_loops(body), key=lambda loop: len(PRODUCT.findall(loop)))
        products, spills = len(PRODUCT.findall(loop)), len(SPILL.findall(loop))
        if spills or not products:
            spilling.add(name)
        if spills or not products or name.endswith("6, 4>"):
            size = len(loop.splitlines())
            print(f"{name}: {products} products and {spills} spills in {size} instructions")
    print(
        f"{len(functions) - len(spilling)} of {len(functions)} tiles keep their sums in registers"
    )
    return 1 if spilling or not functions else 0


if __name__ == "__main__":
    sys.exit(main())
