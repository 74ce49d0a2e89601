"""Exports models with TensorFlow Text's ops, and compares our results on awkward text with its own.

Run by `make oracle`:  PYTHONPATH=build/python python tests/oracle/text.py [PATTERN]
It fetches BERT's vocabularies, and T5's and XLM-R's tokenizers, from Hugging Face.
"""

import fnmatch
import functools
import itertools
import random
import sys
import tempfile
from pathlib import Path

import anabranch
import numpy as np
import tensorflow as tf
import tensorflow_text as text
from huggingface_hub import hf_hub_download
from tensorflow_text.python.ops import sentence_breaking_ops, whitespace_tokenizer
from transformers.utils import sentencepiece_model_pb2_new as proto

WORDS = """The river's unaffordable e-mail@example.com naïve café Straße İstanbul
ΟΔΟΣ ﬁne ＡＢＣ ½ ™ ① Москва 東京 한국어 각 ﾊﾟﾝ ไทย العربية हिन्दी
🙂 👩‍👩‍👧 🥲 🫠 ## ##ing #a [UNK] <s> </s> <sep> U.S. A.B.C. ... … ?! ) (
" '' 。 ） :) :-))) ^_^;; (=^.^=) D:< 3,50 1e-3 ▁ ▁▁a""".split()  # noqa: RUF001, SIM905
SPACES = [" "] * 12 + ["", "", "  ", "\t", "\n", "\xa0", "\u3000", "\u2028", "\u200b", "\xad", "\0"]
MALFORMED = [b"\xff", b"\x80", b"\xc3", b"\xe2\x82", b"\xed\xa0\x80", b"\xf0\x9f\x99", b"\xc0\xaf"]
RANGES = [(1, 0x80), (0x80, 0x600), (0x300, 0x370), (0x1100, 0x1200), (0x600, 0xD800)]
RANGES += [(0xE000, 0x20000)]
PROSE = Path("docs/architecture.md").read_text().split()
CASES = {}


def sentences(count, malformed, ranges=RANGES):
    rng = random.Random(count)

    def word():
        kind = rng.random()
        if kind < 0.06 and malformed:
            return rng.choice(MALFORMED)
        if kind < 0.25:
            points = (rng.randrange(*rng.choice(ranges)) for _ in range(rng.randrange(1, 4)))
            return "".join(map(chr, points)).encode()
        return (rng.choice(WORDS if kind < 0.6 else PROSE) * (30 if kind > 0.995 else 1)).encode()

    def sentence():
        return b"".join(word() + rng.choice(SPACES).encode() for _ in range(rng.randrange(12)))

    return [sentence() for _ in range(count)] + [each.encode() for each in WORDS + SPACES]


def every_character():
    points = [*range(0xD800), *range(0xE000, 0x32000), *range(0xE0000, 0xE1000)]
    return [f"a{chr(point)}b".encode() for point in points]


ANY = sentences(1500, True)
VALID = sentences(1501, False)
# RE2's classes such as \p{P} follow the Unicode of its own version.
SETTLED = sentences(1502, True, [*RANGES[:4], (0x2000, 0x2070), (0x3000, 0x3100), (0x4E00, 0x5000)])


def case(name, function, make=lambda: None, inputs=ANY):
    """function(made, strings) gives tensors, ragged or not."""
    CASES[name] = (function, make, inputs)


@functools.cache
def vocabulary(name="uncased"):
    path = hf_hub_download(f"google-bert/bert-base-{name}", "vocab.txt")
    return Path(path).read_text().split("\n")[:-1]


def table(name="uncased"):
    ids = np.arange(len(vocabulary(name)))
    entries = tf.lookup.KeyValueTensorInitializer(vocabulary(name), ids)
    return tf.lookup.StaticVocabularyTable(entries, 1)


def pieces(kind="t5"):
    """A real model, or T5's made into another kind."""
    if kind == "xlmr":
        path = hf_hub_download("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model")
        return Path(path).read_bytes()
    path = hf_hub_download("google-t5/t5-small", "spiece.model")
    model = proto.ModelProto.FromString(Path(path).read_bytes())
    trainer, normalizer, words = model.trainer_spec, model.normalizer_spec, kind.split("-")
    trainer.model_type = {"bpe": 2, "word": 3, "char": 4}.get(words[0], 1)
    model.pieces.add(piece="<s>", type=3)
    if "bytes" in words:
        trainer.byte_fallback = True
        for byte in range(256):
            model.pieces.add(piece=f"<0x{byte:02X}>", type=6)
    if "user" in words:
        for piece in ("<sep>", "ﬁ", "e-mail", "▁▁"):
            model.pieces.add(piece=piece, type=4)
        for piece in model.pieces[10:4000:7]:
            piece.type = 5
    if "raw" in words:
        normalizer.precompiled_charsmap = b""
        normalizer.add_dummy_prefix = normalizer.remove_extra_whitespaces = False
    if "spaces" in words:
        normalizer.remove_extra_whitespaces = normalizer.escape_whitespaces = False
    if "denormalized" in words:
        model.denormalizer_spec.CopyFrom(normalizer)
    trainer.treat_whitespace_as_suffix = "suffix" in words
    return model.SerializeToString()


def add_normalizers():
    forms = ["NFC", "NFD", "nfkc", "NFKD"]

    def normalize(_, x):
        return text.case_fold_utf8(x), [text.normalize_utf8(x, form) for form in forms]

    def offsets(_, x):
        wanted = tf.ragged.range(-1, tf.cast(tf.strings.length(x), tf.int64) + 3)
        maps = [text.normalize_utf8_with_offsets_map(x, form) for form in ("NFC", "NFKC")]
        return [(out, text.find_source_offsets(each, wanted)) for out, each in maps]

    def transcode(_, x):
        choices = itertools.product(
            ["UTF-8", "UTF-16", "UTF-32-LE", "ISO-8859-1"],
            ["UTF-8", "UTF-16-BE", "UTF-32-BE"],
            [("replace", 63, True), ("ignore", 65533, False)],
        )
        return [tf.strings.unicode_transcode(x, a, b, *rest) for a, b, rest in choices]

    case("normalize", normalize)
    case("normalize-all", normalize, inputs=every_character())
    case("normalize-offsets", offsets)
    case("transcode", transcode)
    for lower in (False, True):
        make = functools.partial(text.FastBertNormalizer, lower)
        case(f"fast-normalize-{lower}", lambda n, x: (n.normalize(x), with_offsets(n, x)), make)


def with_offsets(made, x):
    return (getattr(made, "tokenize_with_offsets", None) or made.normalize_with_offsets)(x)


def add_splitters():
    def regexes(_, x):
        pairs = [(r"\s+", ""), (r"[a-e]|\.+", r"\.+|e"), (r"(t)(h)?", "th"), (r"^\w|\b,", ".")]
        pairs += [(r"a)|(?:a", ""), (r"(?i)THE", "(?i)the")]
        return [text.regex_split_with_offsets(x, *pair) for pair in pairs]

    def labelled(_, x):
        points = tf.strings.unicode_decode(x, "UTF-8")
        logits = tf.cast(tf.stack([points.to_tensor() % 3, points.to_tensor() % 5], -1), tf.float32)
        return [
            (
                text.SplitMergeTokenizer().tokenize_with_offsets(x, points % 3, force),
                text.SplitMergeFromLogitsTokenizer(force).tokenize_with_offsets(x, logits),
            )
            for force in (False, True)
        ]

    def old_whitespace(_, x):
        points = tf.strings.unicode_decode(x, "UTF-8")
        ops = whitespace_tokenizer.gen_whitespace_tokenizer
        return tuple(ops.whitespace_tokenize_with_offsets(points.values, points.row_splits))

    def split_bytes(_, x):
        _, starts, ends = text.WhitespaceTokenizer().tokenize_with_offsets(x)
        splitter = text.ByteSplitter()
        parts = splitter.split_by_offsets(x, tf.cast(starts, tf.int32), tf.cast(ends, tf.int32))
        return splitter.split_with_offsets(x), parts, text.utf8_binarize(x, 5, 11, 77)

    def fragments(_, x):
        words, starts, ends = text.UnicodeScriptTokenizer().tokenize_with_offsets(x)
        properties = words.with_values(tf.strings.to_hash_bucket_fast(words.values, 5) * 0x41)
        return sentence_breaking_ops.sentence_fragments(words, starts, ends, properties)

    def fragments_of_text(_, x):
        module = sys.modules[text.StateBasedSentenceBreaker.__module__]
        return tuple(module.gen_state_based_sentence_breaker_op.sentence_fragments_v2(x))

    rng = random.Random(0)
    marks = [*" " * 9, *".!?…()<>\"'", "...", "''", "a", "U.S.", ":)", ":-(", "。", "\u3000"]
    marked = ["".join(rng.choices(marks, k=rng.randrange(14))).encode() for _ in range(3000)]
    case("regex", regexes)
    case("whitespace", with_offsets, text.WhitespaceTokenizer)
    case("whitespace-old", old_whitespace)
    case("characters", with_offsets, text.UnicodeCharTokenizer)
    case("labelled", labelled, inputs=VALID)
    case("bytes", split_bytes)
    case("fragments", fragments, inputs=VALID + marked)
    case("fragments-text", fragments_of_text, inputs=ANY + marked)
    for keep in (False, True):
        case(f"scripts-{keep}", with_offsets, functools.partial(text.UnicodeScriptTokenizer, keep))
    case("script-all", lambda _, x: tf.strings.unicode_script(tf.range(-1, 0x110001 + tf.size(x))))


def add_rows():
    def words_of(x):
        return tf.strings.split(x, " ")

    def ngrams(_, x):
        words = words_of(x)
        # TensorFlow Text crashes on a dense tensor of many rows.
        shapes = [words, words[:3].to_tensor(), tf.strings.bytes_split(words)]
        join = {"reduction_type": text.Reduction.STRING_JOIN, "string_separator": "|"}
        return [text.ngrams(each, width, **join) for each in shapes for width in (1, 3)]

    def trim(_, x):
        segments = [words_of(x), tf.strings.split(x, "e"), words_of(x[::-1])]
        trimmers = [text.RoundRobinTrimmer(budget) for budget in (0, 2, 7, 16)]
        trimmers.append(text.WaterfallTrimmer(9))
        return [(each.trim(segments), each.generate_mask(segments)) for each in trimmers]

    def spans(_, x):
        tokens = text.regex_split_with_offsets(x, " ")[1:]
        names, *places = text.regex_split_with_offsets(x, "[aet]")
        names = names.with_values(tf.strings.as_string(tf.strings.length(names.values)))
        tags = [text.offsets_to_boise_tags(*tokens, *places, names, s) for s in (False, True)]
        return tags, [text.boise_tags_to_offsets(*tokens, each) for each in tags]

    def mapped(_, x):
        def ragged(rank):
            return tf.RaggedTensorSpec([None] * (rank + 1), tf.string, rank)

        words = words_of(x)
        return (
            tf.map_fn(lambda row: row[::2], words, fn_output_signature=ragged(0)),
            tf.map_fn(tf.strings.bytes_split, words, fn_output_signature=ragged(1)),
            tf.map_fn(tf.size, tf.strings.bytes_split(words), fn_output_signature=tf.int32),
            tuple(
                tf.raw_ops.RaggedFillEmptyRows(
                    value_rowids=words[:, 3:].value_rowids(),
                    values=words[:, 3:].values,
                    nrows=words.nrows(),
                    default_value="none",
                )
            ),
        )

    def helpers(_, x):
        words, starts, ends = text.regex_split_with_offsets(x, " ")
        ids = tf.strings.to_hash_bucket_fast(words, 99)
        shapes = [each for each in text.WordShape if "EMOJI" not in each.name]
        chooser = text.MaskValuesChooser(99, 1, 1.0, 0.0)
        return (
            [text.wordshape(words.values, shape) for shape in shapes],
            text.coerce_to_structurally_valid_utf8(x),
            text.combine_segments(text.ShrinkLongestTrimmer(8).trim([ids, ids[::-1]]), 1, 2),
            text.concatenate_segments([ids, ids]),
            text.mask_language_model(ids, text.FirstNItemSelector(2, [3]), chooser),
            text.ngrams(ids, 2, reduction_type=text.Reduction.SUM),
            text.pad_along_dimension(ids, left_pad=tf.constant([7], tf.int64)),
            text.pad_model_inputs(ids, 6),
            text.span_alignment(starts, ends, starts + 1, ends + 2, partial_overlap=True),
            text.gather_with_default(x, tf.range(-1, 9), "none"),
            text.RegexSplitter().split_with_offsets(x),
            text.StateBasedSentenceBreaker().break_sentences_with_offsets(x),
            tf.strings.reduce_join(words, -1, separator="+"),
        )

    def tagging(_, x):
        rng = np.random.default_rng(0)
        scores = (rng.integers(8, size=(100, 9, 4)) / 7).astype("f4")
        lengths = tf.strings.length(x) % 10
        decoders = [text.viterbi_constrained_sequence, text.greedy_constrained_sequence]
        for decode, logs, ends, which in itertools.product(decoders, (0, 1), (0, 1), range(4)):
            size = (4 + ends, 4 + ends)
            allowed = rng.random(size) < 0.4 if which & 1 else None
            weights = rng.random(size, "f4") if which & 2 else None
            yield decode(scores, lengths, allowed, weights, bool(logs), bool(ends))

    case("tagging", lambda *both: list(tagging(*both)), inputs=ANY[:100])
    case("helpers", helpers, inputs=SETTLED[:100])
    case("ngrams", ngrams, inputs=ANY[:200])
    case("trim", trim)
    case("spans", spans)
    case("ragged", mapped, inputs=ANY[:100])


def add_wordpieces():
    def both_ways(made, x):
        ids, *places = made.tokenize_with_offsets(x)
        return ids, places, made.detokenize(ids)

    def on_words(made, x):
        return made.tokenize_with_offsets(tf.strings.split(x, " "))

    def bert(name, **options):
        return lambda: text.BertTokenizer(table(name), **options)

    def wordpiece(**options):
        return lambda: text.WordpieceTokenizer(table(), token_out_type=tf.string, **options)

    def fast(name="uncased", **options):
        return lambda: text.FastWordpieceTokenizer(vocabulary(name), **options)

    def fast_bert():
        return text.FastBertTokenizer(vocabulary(), lower_case_nfd_strip_accents=True)

    case("bert", both_ways, bert("uncased", lower_case=True), SETTLED)
    case("bert-cased", with_offsets, bert("multilingual-cased", normalization_form="NFC"), SETTLED)
    case("wordpiece", on_words, wordpiece())
    case("wordpiece-split", on_words, wordpiece(split_unknown_characters=True))
    case("wordpiece-short", on_words, wordpiece(max_bytes_per_word=9, max_chars_per_token=3))
    case("wordpiece-kept", on_words, wordpiece(unknown_token=None, split_unknown_characters=True))
    case("wordpiece-unmarked", on_words, wordpiece(suffix_indicator="", unknown_token=None))
    case("fast", both_ways, fast("multilingual-cased", support_detokenization=True))
    case("fast-all", with_offsets, fast(), every_character())
    case("fast-short", with_offsets, fast(max_bytes_per_word=6, token_out_type=tf.string))
    case("fast-words", on_words, fast(no_pretokenization=True, token_out_type=tf.string))
    case("fast-unmarked", on_words, fast(suffix_indicator="", no_pretokenization=True))
    case("fast-bert", with_offsets, fast_bert)


def add_sentencepieces():
    def both_ways(made, x):
        tokens, *places = made.tokenize_with_offsets(x)
        other = made.id_to_string if tokens.dtype == tf.int32 else made.string_to_id
        return tokens, places, made.detokenize(tokens), other(tokens), made.vocab_size()

    def fast_both_ways(made, x):
        return made.tokenize(x), made.detokenize(made.tokenize(x))

    def add(name, kind, function=both_ways, maker=text.SentencepieceTokenizer, **options):
        case(f"sentencepiece-{name}", function, lambda: maker(pieces(kind), **options))

    kinds = "t5 xlmr unigram-bytes-user unigram-raw unigram-suffix unigram-spaces"
    for kind in f"{kinds} unigram-denormalized bpe bpe-bytes-user-raw word char-user".split():
        add(kind, kind)

    def reloaded(kind):
        module = tf.Module()
        module.tokenizer = text.SentencepieceTokenizer(pieces(kind))
        spec = [tf.TensorSpec([None], tf.string)]
        module.run = tf.function(module.tokenizer.tokenize, input_signature=spec)
        with tempfile.TemporaryDirectory() as folder:
            tf.saved_model.save(module, folder)
            return tf.saved_model.load(folder)

    # As when models from a hub become parts of another.
    case(
        "sentencepiece-nested",
        lambda parts, x: [part.run(x) for part in parts],
        lambda: [reloaded("t5"), reloaded("bpe")],
    )
    add("strings", "t5", out_type=tf.string, add_bos=True, add_eos=True, reverse=True)
    add("ends", "bpe-bytes", out_type=tf.string, add_eos=True)
    add("best", "t5", with_offsets, nbest_size=5, return_nbest=True)
    add("best-user", "unigram-user", with_offsets, nbest_size=20, return_nbest=True)
    add("fast", "t5", fast_both_ways, text.FastSentencepieceTokenizer)
    ends = {"add_bos": True, "add_eos": True, "reverse": True}
    add("fast-xlmr", "xlmr", fast_both_ways, text.FastSentencepieceTokenizer, **ends)


def problems_of(function, make, inputs):
    module = tf.Module()
    module.made = make()

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, name="x")])
    def serve(x):
        outputs = tf.nest.flatten(function(module.made, x), expand_composites=True)
        return {f"y{i:03}": output for i, output in enumerate(outputs)}

    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(module, folder, {"serving_default": serve})
        ours = anabranch.load(folder).signatures["serving_default"](np.array(inputs, object))
    for name, tensor in serve.python_function(tf.constant(inputs)).items():
        got, want = np.ravel(ours[name]), np.ravel(tensor.numpy())
        wrong = np.flatnonzero(got[: want.size] != want[: got.size])
        if wrong.size or ours[name].shape != tensor.shape:
            near = slice(wrong[0], wrong[0] + 4) if wrong.size else slice(-4, None)
            sizes = f"{got.size} and {want.size} values, {wrong.size} differ, first {wrong[:5]}"
            yield f"{name}: {sizes}: {got[near].tolist()} is not {want[near].tolist()}"


def main():
    for add in (add_normalizers, add_splitters, add_rows, add_wordpieces, add_sentencepieces):
        add()
    patterns = sys.argv[1:] or ["*"]
    names = [name for name in CASES if any(fnmatch.fnmatch(name, each) for each in patterns)]
    failed = 0
    for name in names:
        try:
            problems = list(problems_of(*CASES[name]))
        except (anabranch.Error, tf.errors.OpError) as error:
            problems = [repr(error)]
        print(name, *problems[:3] or ["agrees"], sep="\n  " if problems else " ", flush=True)
        failed += bool(problems)
    print(f"{len(names) - failed} passed, {failed} failed")
    return 1 if failed or not names else 0


if __name__ == "__main__":
    sys.exit(main())
