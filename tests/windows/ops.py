"""ops.py CONFORMANCE LIBRARY: the recorded ops, in one process, as their runner needs fork."""

import sys
from pathlib import Path

sys.path.insert(0, sys.argv[1])
import run_ops
from tfc import Library

passed = failed = 0
for mode, make_executor in run_ops.EXECUTORS.items():
    executor = make_executor(Library(sys.argv[2]))
    for op, path in run_ops.select(Path(sys.argv[1], "ops"), "*", None).items():
        for line, case in run_ops.load(path, mode).items():
            if problem := run_ops.check(executor, case):
                print(f"FAIL {op} ({mode}) line {line}: {problem[:200]}", flush=True)
                failed += 1
            else:
                passed += 1
print(f"{passed} passed, {failed} failed")
sys.exit(0 if passed and not failed else 1)
