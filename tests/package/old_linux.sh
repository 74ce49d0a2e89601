#!/bin/bash
# old_linux.sh VERSION: uses the archives and the wheel in a root folder that has only glibc 2.28.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
packages=$root/build/packages glibc=$root/build-linux-x86_64/glibc
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp -R "$root/examples/digits" "$root"/tests/package/{cluster,digits}.py .

on_old_linux() {
  bwrap --clearenv --ro-bind "$glibc/lib64" /lib64 --proc /proc --dev /dev --tmpfs /tmp \
    --bind "$scratch" "$scratch" --chdir "$scratch" "$@"
}

mkdir archive
for name in anabranch-server anabranch-cluster; do
  tar -xzf "$packages/$name-$1-linux-x86_64.tar.gz" -C archive
done
"$root/tests/package/check-symbols" archive
on_old_linux archive/bin/tensorflow_model_server --version

# The oldest Python that the wheel serves, and a recent one.
for version in 3.11 3.14; do
  micromamba create --yes --quiet --prefix "$scratch/$version" --channel conda-forge \
    "python=$version" pip libstdcxx
  "$version/bin/python" -m pip install --quiet --root-user-action ignore \
    "$packages/anabranch-$1-cp311-abi3-manylinux_2_28_x86_64.whl" \
    "$packages/anabranch_cluster-$1-py3-none-manylinux_2_28_x86_64.whl"
  "$root/tests/package/check-symbols" "$version/lib/python$version/site-packages/anabranch"
  for_numpy=(--setenv LD_LIBRARY_PATH "$scratch/$version/lib")
  on_old_linux "$version/bin/python" -c 'import os; assert os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.28"'
  on_old_linux "${for_numpy[@]}" "$version/bin/python" digits.py
  on_old_linux "${for_numpy[@]}" "$version/bin/python" cluster.py "$version/bin/anabranch"
done
on_old_linux 3.11/bin/python cluster.py archive/bin/anabranch
