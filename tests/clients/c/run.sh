#!/bin/bash
# A C program compiled and linked with the real TensorFlow, then started on our library.
# TENSORFLOW_PREFIX names an installation of it; otherwise micromamba fetches one.
# shellcheck source=tests/clients/common.sh
source "$(dirname "$0")/../common.sh"

real=${TENSORFLOW_PREFIX:-$work/tensorflow}
if [[ -z ${TENSORFLOW_PREFIX:-} && ! -e $real/lib/libtensorflow_cc.so ]]; then
  micromamba create --quiet --yes --prefix "$real" -c conda-forge \
    {libtensorflow,libtensorflow_cc}'=2.19.1=cpu*'
fi

# link PROGRAM VERSION LIBRARY...: the program must come to ask for that ELF version.
link() {
  cc -I"$real/include" digits.c -o "$1" -L"$real/lib" -Wl,--no-as-needed \
    -Wl,--allow-shlib-undefined "${@:3}"
  grep -qx " *U TF_SessionRun$2" <(nm -D "$1") || { echo "$1 does not ask for $2" && exit 1; }
}

# on_ours PROGRAM: binding every symbol at the start shows any that is missing.
on_ours() {
  echo -n "$1 on Anabranch: "
  check_digits env LD_BIND_NOW=1 LD_LIBRARY_PATH="$prefix/lib" "./$1"
}

link digits @VERS_1.0 -ltensorflow -ltensorflow_framework
echo -n "digits on TensorFlow: "
check_digits env TF_CPP_MIN_LOG_LEVEL=2 LD_LIBRARY_PATH="$real/lib" ./digits
on_ours digits

# With this library first, TF_NewStatus and its kin are asked for without a version.
link digits_framework_first @VERS_1.0 -ltensorflow_framework -ltensorflow
on_ours digits_framework_first

link digits_cc @tensorflow -ltensorflow_cc -ltensorflow_framework
ln -s libtensorflow.so.2 "$prefix/lib/libtensorflow_cc.so.2"
on_ours digits_cc
