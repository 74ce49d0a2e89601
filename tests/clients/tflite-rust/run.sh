#!/bin/bash
# The own tests of the Rust crate `tflitec`, with its XNNPACK feature.
# shellcheck source=tests/clients/common.sh
source "$(dirname "$0")/../common.sh"

if [[ ! -d crate ]]; then
  manifest=$(cargo metadata --format-version 1 |
    jq -r '.packages[] | select(.name == "tflitec").manifest_path')
  cp -R "$(dirname "$manifest")" crate
fi
# The crate copies the files that TensorFlow's own headers include. Ours need none of them.
for header in lite/{builtin_ops,core/async/c/types,core/c/{c_api,c_api_types,common,operator}} \
  compiler/mlir/lite/core/c/tflite_types; do
  install -D /dev/null "$prefix/include/tensorflow/$header.h"
done
export TFLITEC_PREBUILT_PATH=$prefix/lib/libtensorflowlite_c.so TFLITEC_HEADER_DIR=$prefix/include
export BINDGEN_EXTRA_CLANG_ARGS=-I$prefix/include LD_LIBRARY_PATH=$prefix/lib LIBRARY_PATH=$prefix/lib
export CARGO_TARGET_DIR=$work/target CARGO_PROFILE_DEV_DEBUG=0 CARGO_INCREMENTAL=0
cd crate
cargo test --quiet --features xnnpack
