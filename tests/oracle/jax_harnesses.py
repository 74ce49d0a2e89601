"""Runs the cases with which JAX tests its primitives, from which StableHLO's test programs come.

jax_harnesses.py record FILE [MOST_OF_A_GROUP]   with any JAX
jax_harnesses.py check FILE [PATTERN]            with build/python
"""

import collections
import fnmatch
import pickle
import random
import sys
import tempfile
from pathlib import Path

import numpy as np

TOLERANCES = {"float16": 2e-2, "bfloat16": 1e-1, "float64": 1e-9, "complex128": 1e-9}
# Their results are not unique, and tests/python/test_jax.py checks what they must satisfy.
AMBIGUOUS = ("eig", "eigh", "svd", "schur", "approx_top_k")
# An unstable sort leaves the order of ties open.
TIES = "sort_multiple_arrays_*_isstable_False_*"


def record(path, most=40):
    import jax
    import jax.export
    from jax._src.internal_test_util import test_harnesses
    from jax._src.test_util import JaxTestCase  # noqa: F401 (it defines the harnesses' flags)

    jax.config.update("jax_enable_x64", True)
    groups = collections.defaultdict(list)
    for harness in test_harnesses.all_harnesses:
        if harness.filter("cpu"):
            groups[harness.group_name].append(harness)
    cases = []
    for name, group in groups.items():
        for harness in random.Random(0).sample(group, min(len(group), int(most))):
            try:
                inputs = [np.asarray(x) for x in harness.dyn_args_maker(np.random.RandomState(0))]
                function = jax.jit(harness.dyn_fun)
                file = bytes(jax.export.export(function)(*inputs).serialize())
                want = [np.asarray(y) for y in jax.tree.leaves(function(*inputs))]
            except Exception:
                continue  # JAX itself cannot do this one on a CPU, or it takes random keys.
            cases.append((name, harness.fullname, file, inputs, want))
    Path(path).write_bytes(pickle.dumps(cases))


def problem(is_unique, file, inputs, want, scratch):
    import anabranch

    scratch.write_bytes(file)
    try:
        signature = anabranch.load(scratch).signatures["serving_default"]
        inputs = [x.astype("f4") if x.dtype.name == "bfloat16" else x for x in inputs]
        got = signature({f"args_{i}": x for i, x in enumerate(inputs)})
    except anabranch.Error as error:
        return str(error)
    for name, expected in zip(sorted(got, key=lambda n: (len(n), n)), want, strict=True):
        ours = got[name]
        if ours.shape != expected.shape:
            return f"{name} is {ours.shape}, not {expected.shape}"
        if expected.dtype.kind in "biu":
            is_near = ours == expected
        else:
            tolerance = TOLERANCES.get(expected.dtype.name, 1e-4)
            ours, expected = ours.astype(complex), expected.astype(complex)
            size = (
                np.abs(expected[np.isfinite(expected)]).mean() if np.isfinite(expected).any() else 0
            )
            is_near = np.isclose(
                ours, expected, tolerance, tolerance * size + 1e-37, equal_nan=True
            )
        if is_unique and not is_near.all():
            return f"{name} has {ours[~is_near][:3]}, not {expected[~is_near][:3]}"
    return None


def check(path, pattern="*"):
    counts = collections.Counter(passed=0, failed=0)
    with tempfile.TemporaryDirectory() as folder, np.errstate(all="ignore"):
        for group, name, *case in pickle.loads(Path(path).read_bytes()):
            if not fnmatch.fnmatch(name, pattern):
                continue
            is_unique = group not in AMBIGUOUS and not fnmatch.fnmatch(name, TIES)
            why = problem(is_unique, *case, Path(folder, "model"))
            counts["failed" if why else "passed" if is_unique else "ran with no unique result"] += 1
            if why:
                print(f"{name}: {why}", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    sys.exit(counts["failed"] > 0)


if __name__ == "__main__":
    {"record": record, "check": check}[sys.argv[1]](*sys.argv[2:])
