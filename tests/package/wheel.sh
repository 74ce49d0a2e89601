#!/bin/bash
# wheel.sh WHEEL|URL: installs it in a fresh environment outside the checkout, and uses it.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
source=$1
if [[ $source == *.whl ]]; then
  source=$(realpath "$source")
  size=$(stat --format %s "$source")
  echo "$(basename "$source"): $size bytes"
  ((size <= 12000000))
  "$root/build/venv/bin/abi3audit" --strict "$source"
  "$root/build/venv/bin/python" -m auditwheel show "$source" | tr '\n' ' ' | grep -o 'platform tag: *"manylinux_2_2[0-8][^"]*"'
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp -R "$root/examples/digits" .
python3 -m venv venv
venv/bin/pip install --quiet "$source"
venv/bin/python "$root/tests/package/digits.py"
venv/bin/anabranch run digits/model --input digits/pixels.csv --top 1 | grep -c '^[0-9],'
venv/bin/python -c 'import wave
with wave.open("a.wav", "wb") as file:
    file.setparams((1, 2, 8000, 0, "NONE", ""))
    file.writeframes(bytes(64))'
venv/bin/anabranch run digits/model --input a.wav --sample-rate 16000 --top 1 | grep -c '^a.wav,'
venv/bin/python -c 'import ctypes, importlib.resources, sys
lite = ctypes.CDLL(importlib.resources.files("anabranch") / "libtensorflowlite_c.so")
lite.TfLiteModelCreateFromFile.restype = lite.TfLiteInterpreterCreate.restype = ctypes.c_void_p
model = ctypes.c_void_p(lite.TfLiteModelCreateFromFile(sys.argv[1].encode()))
interpreter = ctypes.c_void_p(lite.TfLiteInterpreterCreate(model, None))
assert lite.TfLiteInterpreterAllocateTensors(interpreter) == lite.TfLiteInterpreterInvoke(interpreter) == 0
' "$root/tests/data/tflite/calls.tflite"
venv/bin/python -c 'import anabranch, sys
assert anabranch.load(sys.argv[1])(["Ａß"]) == b"ass"' "$root/tests/data/text/fold"
