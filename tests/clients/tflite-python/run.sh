#!/bin/bash
# PyPI's pyopen-wakeword and pymicro-wakeword, with their own library and then with ours in its place.
# shellcheck source=tests/clients/common.sh
source "$(dirname "$0")/../common.sh"

python3 -m venv --clear venv
venv/bin/pip install --quiet pyopen-wakeword==1.1.0 pymicro-wakeword==2.5.0
for word in alexa "hey jarvis" "hey mycroft" "okay nabu"; do
  espeak-ng -v en-us -s 140 --stdout "$word" | sox -R - -r 16000 "${word// /_}.wav" pad 2 1
done
venv/bin/python listen.py theirs.json
for file in venv/lib/*/site-packages/*/lib/libtensorflowlite_c.so; do
  cp "$prefix/lib/libtensorflowlite_c.so" "$file"
done
LD_LIBRARY_PATH=$prefix/lib venv/bin/python listen.py ours.json theirs.json
