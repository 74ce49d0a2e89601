"""Saves models that take raw text, and sentences: python -m compare.make_tokenizers FOLDER"""

import json
import re
import sys
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import tensorflow as tf
import tensorflow_text as text
from huggingface_hub import hf_hub_download

SENTENCES, LENGTH = 10_000, 128
START, END = 101, 102
ACCENTED = str.maketrans("eaoc", "éàöç")


def sentences() -> list[str]:
    """Those of Python's manual, over and over. One in ten gets accents."""
    prose = " ".join(" ".join(topics.values()).split())
    found = re.findall(r"[A-Z][a-z]+ [\w ,’()\"-]{30,300}\.", prose)  # noqa: RUF001
    chosen = islice(cycle(found), SENTENCES)
    return [each.translate(ACCENTED) if i % 10 == 0 else each for i, each in enumerate(chosen)]


def packed_for_bert(ids: Any) -> dict[str, Any]:
    segments = text.RoundRobinTrimmer(LENGTH - 2).trim([ids])
    ids, types = text.combine_segments(segments, START, END)
    ids, mask = text.pad_model_inputs(ids, LENGTH)
    return {"ids": ids, "mask": mask, "types": text.pad_model_inputs(types, LENGTH)[0]}


def save(folder: Path, tokenizer: Any, pack: Callable[[Any], dict[str, Any]]) -> None:
    module = tf.Module()
    module.tokenizer = tokenizer
    serve = tf.function(
        lambda x: pack(tokenizer.tokenize(x)),
        input_signature=[tf.TensorSpec([None], tf.string, name="x")],
        autograph=False,
    )
    tf.saved_model.save(module, str(folder), {"serving_default": serve})


def main() -> None:
    folder = Path(sys.argv[1])
    vocabulary = hf_hub_download("google-bert/bert-base-uncased", "vocab.txt")
    pieces = Path(hf_hub_download("google-t5/t5-small", "spiece.model")).read_bytes()
    words = Path(vocabulary).read_text().split("\n")[:-1]
    bert = text.BertTokenizer(vocabulary, lower_case=True)
    save(folder / "bert", bert, lambda ids: packed_for_bert(ids.merge_dims(1, 2)))
    fast = text.FastBertTokenizer(words, lower_case_nfd_strip_accents=True)
    save(folder / "fast_bert", fast, packed_for_bert)
    t5 = text.SentencepieceTokenizer(pieces, add_eos=True)
    save(folder / "t5", t5, lambda ids: {"ids": ids.to_tensor(shape=[None, LENGTH])})
    (folder / "sentences.json").write_text(json.dumps(sentences()))


if __name__ == "__main__":
    main()
