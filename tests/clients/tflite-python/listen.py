"""listen.py OUTPUT [EXPECTED]: each model's probabilities for each WAV file here, as JSON."""

import json
import sys
import wave
from pathlib import Path

import numpy as np
import pymicro_wakeword as micro
import pyopen_wakeword as large


def of_large(word, sound):
    features, model = (
        large.OpenWakeWordFeatures.from_builtin(),
        large.OpenWakeWord.from_builtin(large.Model(word)),
    )
    return [p for each in features.process_streaming(sound) for p in model.process_streaming(each)]


def of_micro(word, sound):
    features, model = (
        micro.MicroWakeWordFeatures(),
        micro.MicroWakeWord.from_builtin(micro.Model(word)),
    )
    return [model.process_streaming_prob(each) or 0 for each in features.process_streaming(sound)]


sounds = {}
for path in sorted(Path().glob("*.wav")):
    with wave.open(str(path)) as file:
        sounds[path.stem] = file.readframes(file.getnframes())
heard = {
    f"{listen.__name__}: {word} in {name}": [float(p) for p in listen(word, sound)]
    for listen in (of_large, of_micro)
    for word in sounds
    for name, sound in sounds.items()
}
Path(sys.argv[1]).write_text(json.dumps(heard))
if len(sys.argv) > 2:
    expected = json.loads(Path(sys.argv[2]).read_text())
    for key, got in heard.items():
        difference = np.abs(np.subtract(got, expected[key])).max()
        print(f"{key}: {max(got):.3f}, at most {difference:.1e} from theirs")
        assert (max(got) > 0.5) == (max(expected[key]) > 0.5)
        # The small models are int8, and their state carries on each step that rounds otherwise.
        assert difference < (0.05 if key.startswith("of_micro") else 1e-4)
    assert any(max(got) > 0.5 for got in heard.values())
