#!/bin/bash
# run.sh VERSION CONFORMANCE: uses the archive for Windows under Wine.
set -euo pipefail

cd "$(dirname "$0")/../.."
tree=$PWD/build-windows-x86_64 conformance=$2 python=build/venv/bin/python
scratch=$(mktemp -d)
package="$scratch/Program Files é"
export WINEPREFIX=$tree/wine WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml,winedbg.exe= LC_ALL=C.UTF-8
trap 'wineserver --kill; rm -rf "$scratch"' EXIT
mkdir -p "$WINEPREFIX" "$package"
wineserver --persistent
wineboot &>/dev/null

(cd "$package" && cmake -E tar xf "$OLDPWD/build/packages/anabranch-$1-windows-x86_64.zip")
tests/package/check-size "$package"/bin/tensorflow{,lite_c}.dll

echo "== The DLLs export what the libraries for Linux do"
diff <(sed -n 's/@@.*//p' tests/abi/released.txt | sed 's/^_ZN10tensorflow[0-9]*\(TFE_[A-Za-z]*\)EP.*/\1/' | sort) \
  <(llvm-readobj-16 --coff-exports "$package"/bin/tensorflow{,lite_c}.dll | sed -n 's/^ *Name: //p' |
    sed 's/^_ZN10tensorflow[0-9]*\(TFE_[A-Za-z]*\)EP.*/\1/' | sort)

echo "== The headers and the import library serve a compiler and a linker that act as Microsoft's"
touch "$scratch/string.h"
clang-16 --target=x86_64-pc-windows-msvc -ffreestanding -Wall -Werror -I"$package/include" -I"$scratch" \
  -c tests/windows/without_runtime.c -o "$scratch/without_runtime.obj"
lld-link-16 /nodefaultlib /entry:Start /subsystem:console "/out:$package/bin/without_runtime.exe" \
  "$scratch/without_runtime.obj" "$package/lib/tensorflow.lib"
wine "$package/bin/without_runtime.exe"

echo "== C programs"
link() { "$tree/tools/clang" -Wall -Werror -I"$package/include" "$1" "$package/lib/$2.lib" -o "$package/bin/$3"; }
link tests/clients/c/digits.c tensorflow digits.exe
link tests/package/lite.c tensorflowlite_c lite.exe
link tests/windows/run_model.c tensorflow run_model.exe
tests/clients/check_digits.py wine "$package/bin/digits.exe"
wine "$package/bin/lite.exe" tests/data/tflite/calls.tflite

echo "== The command line"
ANABRANCH="$package/bin/anabranch.exe" $python -B -m pytest -q -p no:cacheprovider tests/windows

[[ -d $conformance ]] || exit 0
echo "== The recorded models and ops"
$python -B tests/windows/models.py "$conformance" "$package/bin/run_model.exe" models xla text
printf '#!/bin/sh\nexec wine "%s" "$@"\n' "$package/bin/anabranch.exe" >"$scratch/anabranch"
chmod +x "$scratch/anabranch"
$python -B "$conformance/run_files.py" --cli "$scratch/anabranch"
if [[ ! -e $tree/python ]]; then
  # Wine 8 lacks functions that NumPy 2 calls.
  micromamba create --yes --quiet --platform win-64 --no-deps --prefix "$tree/python" \
    --channel conda-forge python=3.11 libffi libzlib vc14_runtime
  $python -m pip install --quiet --no-warn-conflicts --target "$tree/python/Lib/site-packages" --only-binary :all: \
    --platform win_amd64 --python-version 3.11 numpy==1.26.4
fi
NPY_PROMOTION_STATE=weak WINEPATH=$tree/python/Library/bin wine "$tree/python/python.exe" -B tests/windows/ops.py \
  "$conformance" "$package/bin/tensorflow.dll" </dev/null 2>&1 | cat
