#!/bin/bash
# run.sh VERSION CONFORMANCE: the tests, and the archive and the wheel, under QEMU.
set -euo pipefail

cd "$(dirname "$0")/../.."
tree=$PWD/build-linux-aarch64 conformance=$2
python=$tree/debian/usr/bin/python3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for name in anabranch-server anabranch-cluster; do
  tar -xzf "build/packages/$name-$1-linux-aarch64.tar.gz" -C "$scratch"
done
tests/package/check-symbols "$scratch"
tests/package/check-size "$scratch"/lib/libtensorflow{,lite_c}.so
python3 -B tests/aarch64/check_tiles.py "$tree/lib/libtensorflow.so"
build/venv/bin/python -m pip install --quiet --target "$scratch/python" --only-binary :all: \
  --platform manylinux_2_28_aarch64 --python-version 3.11 \
  "build/packages/anabranch-$1-cp311-abi3-manylinux_2_28_aarch64.whl"

runner() {
  PYTHONPATH=$scratch/python tests/aarch64/emulate "$cpu" "$python" -B "$conformance/$1.py" \
    --lib "$scratch/lib/libtensorflow.so" "${@:2}"
}

# The first has no dot products.
for cpu in ${CPUS:-cortex-a72 neoverse-n1}; do
  echo "== $cpu"
  tests/aarch64/emulate "$cpu" ctest --test-dir "$tree" --parallel "$(nproc)" --output-on-failure
  (cd examples && ../tests/aarch64/emulate "$cpu" ../tests/package/cluster.py "$scratch/bin/anabranch")
  (cd examples && PYTHONPATH=$scratch/python ../tests/aarch64/emulate "$cpu" "$python" -B ../tests/package/digits.py)
  [[ -d $conformance ]] || continue
  runner run_parallel
  runner run_ops --mode eager &
  runner run_ops --mode graph
  wait $!
  for corpus in models xla text; do runner run_models --models "$conformance/$corpus"; done
  tests/aarch64/emulate "$cpu" build/venv/bin/python -B "$conformance/run_files.py" --cli "$scratch/bin/anabranch"
done

echo "== With i8mm"
tests/aarch64/emulate max "$tree/tests/compute_test" --gtest_filter='*Byte*:*Narrow*' --gtest_brief=1
echo "== On glibc 2.28"
mkdir "$scratch/old" && cp -R "$tree/glibc/lib64" "$scratch/old/lib64" && ln -s lib64 "$scratch/old/lib"
(cd examples && ../tests/aarch64/emulate cortex-a72 env QEMU_LD_PREFIX="$scratch/old" \
  ../tests/package/cluster.py "$scratch/bin/anabranch")
