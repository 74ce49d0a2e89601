"""Writes graphs with tf.data, queues, summaries and TF1's quantized nodes, and their results.

Run it with a Python that has TensorFlow 2.19. Case NAME has the nodes NAME_/0, NAME_/1 and so on,
and takes this folder's path in `folder`. One that fails has its status code under NAME/error, and
the number of its nodes under NAME/count.

records.riegeli is from PyPI's array_record, whose ArrayRecordWriter(path, "group_size:2,brotli:6")
was given b"first", b"" and b"x" * 100_000.
"""

import gzip
import os
import zlib
from pathlib import Path

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

HERE = Path(__file__).resolve().parent
Dataset, raw, v1 = tf.data.Dataset, tf.raw_ops, tf.compat.v1
RANDOM = np.random.default_rng(0)
WORDS = ["a b c", "", "d e", "f", "g h i j"]


def write_files():
    lines = b"one\r\n\ntw\ro\n" + b"x" * 70_000 + b"\nlast"
    (HERE / "lines.txt").write_bytes(b"one\r\n\ntw\ro\nlast")
    (HERE / "lines.gz").write_bytes(gzip.compress(lines, mtime=0) * 2)
    (HERE / "lines.z").write_bytes(zlib.compress(lines))
    for name, kind in (("records", ""), ("records.gz", "GZIP")):
        with tf.io.TFRecordWriter(str(HERE / name), kind) as writer:
            for record in (b"first", b"", b"third"):
                writer.write(record)
    (HERE / "records.cut").write_bytes((HERE / "records").read_bytes()[:-2])


def listed(dataset):
    """The size that it claims, and each component's elements as text."""

    def text(x):
        if isinstance(x, tf.RaggedTensor):
            return tf.strings.join([text(x.values), text(x.row_splits)], "/")
        if isinstance(x, tf.SparseTensor):
            return tf.strings.join([text(x.indices), text(x.values), text(x.dense_shape)], "/")
        return tf.strings.format("{}{}", [tf.shape(x), x], summarize=-1)

    def add(seen, element):
        return tf.strings.join([seen, *map(text, tf.nest.flatten(element))], ";")

    return dataset.cardinality(), dataset.reduce("", add)


def numbers(count=10):
    return Dataset.range(count)


def words():
    return Dataset.from_tensor_slices(WORDS).map(tf.strings.split)


def with_options(dataset):
    options = tf.data.Options()
    options.threading.private_threadpool_size = 2
    return dataset.with_options(options).prefetch(tf.data.AUTOTUNE)


def pulled(dataset, count):
    iterator = iter(dataset)
    return [next(iterator) for _ in range(count)]


@tf.function
def looped(dataset):
    total = tf.constant(0, tf.int64)
    for x in iter(dataset):
        total = total * 2 + x
    return total


def optionals():
    iterator = iter(numbers(1))
    first, second = iterator.get_next_as_optional(), iterator.get_next_as_optional()
    return first.has_value(), first.get_value(), second.has_value()


def table_of(dataset):
    table = raw.HashTableV2(key_dtype=tf.string, value_dtype=tf.int64, shared_name="table")
    raw.InitializeTableFromDataset(table_handle=table, dataset=dataset._variant_tensor)
    default = tf.constant(-1, tf.int64)
    return raw.LookupTableFindV2(table_handle=table, keys=["last", "?"], default_value=default)


def counted():
    count = raw.VarHandleOp(dtype=tf.int64, shape=[], shared_name="count")
    raw.AssignVariableOp(resource=count, value=tf.constant(0, tf.int64))

    def add(total, x):
        raw.AssignAddVariableOp(resource=count, value=x)
        return total + raw.ReadVariableOp(resource=count, dtype=tf.int64)

    total = numbers(4).reduce(np.int64(0), add)
    return total, raw.ReadVariableOp(resource=count, dtype=tf.int64)


def sparse_row(i):
    return tf.SparseTensor(tf.range(i)[:, None] * 2, tf.range(i) + 5, [2 * i + 1])


def ragged_maps():
    rows = tf.ragged.constant([[[1, 2], [3]], [], [[], [4, 5, 6]]])
    spec = tf.RaggedTensorSpec([None, None], tf.int32)
    doubled = tf.map_fn(lambda row: row * 2, rows, fn_output_signature=spec)
    return doubled.flat_values, doubled.nested_row_splits


def pipelines(folder):
    lines, records = tf.data.TextLineDataset, tf.data.TFRecordDataset
    fixed = tf.data.FixedLengthRecordDataset
    ranges = lambda i: Dataset.range(10 * i, 11 * i)  # noqa: E731
    checked = lambda x: tf.debugging.check_numerics(1 / tf.cast(x - 2, tf.float32), "")  # noqa: E731
    datasets = {
        "tensors": lambda: Dataset.from_tensors(([1, 2], "a")),
        "slices": lambda: Dataset.from_tensor_slices({"a": [[1, 2], [3, 4]], "b": ["x", "y"]}),
        "range_down": lambda: Dataset.range(7, -8, -4, output_type=tf.float32),
        "range_empty": lambda: Dataset.range(3, 3),
        "range_still": lambda: Dataset.range(0, 3, 0),
        "enumerate": lambda: words().enumerate(5),
        "lines": lambda: lines([folder() + "/lines.txt"] * 2),
        "lines_gzip": lambda: lines(folder() + "/lines.gz", "GZIP").map(tf.strings.length),
        "lines_zlib": lambda: lines(folder() + "/lines.z", "ZLIB").map(tf.strings.length),
        "lines_not_gzip": lambda: lines(folder() + "/lines.txt", "GZIP"),
        "lines_absent": lambda: lines(folder() + "/absent"),
        "records": lambda: records(folder() + "/records"),
        "records_gzip": lambda: records(
            [folder() + "/records.gz"] * 2, "GZIP", num_parallel_reads=2
        ),
        "records_cut": lambda: records(folder() + "/records.cut"),
        "records_cut_ignored": lambda: records([folder() + "/records.cut"] * 2).ignore_errors(),
        "records_of_text": lambda: records(folder() + "/lines.txt"),
        "fixed": lambda: fixed(folder() + "/lines.txt", 3, 1, 2),
        "fixed_uneven": lambda: fixed(folder() + "/lines.txt", 5),
        "map": lambda: words().map(lambda w: (tf.size(w), w), num_parallel_calls=2),
        "map_fails": lambda: numbers().map(checked),
        "ignore_errors": lambda: Dataset.zip(numbers(5).map(checked), numbers()).ignore_errors(),
        "filter": lambda: numbers().filter(lambda x: x % 3 == 0),
        "take_while": lambda: numbers().take_while(lambda x: x % 5 < 3),
        "scan": lambda: numbers().scan(np.int64(1), lambda s, x: (s + x, (s, x))),
        "flat_map": lambda: numbers(4).flat_map(ranges),
        "interleave": lambda: numbers(7).interleave(ranges, 3, 2),
        "interleave_wide": lambda: numbers(4).interleave(ranges, 9, 1, num_parallel_calls=2),
        "interleave_legacy": lambda: numbers(7).apply(
            tf.data.experimental.parallel_interleave(ranges, 3, 2)
        ),
        "batch": lambda: numbers().batch(4),
        "batch_whole": lambda: numbers().batch(4, True, num_parallel_calls=2),
        "batch_uneven": lambda: words().batch(2),
        "padded": lambda: words().padded_batch(2, padding_values="-"),
        "padded_fixed": lambda: (
            numbers(3).map(lambda i: tf.fill([i, 2], i)).padded_batch(2, [-1, 3])
        ),
        "padded_small": lambda: words().padded_batch(2, [2]),
        "unbatch": lambda: words().unbatch(),
        "window": lambda: numbers().window(3, 2, 2).flat_map(lambda w: w.batch(9)),
        "window_gaps": lambda: numbers().window(2, 4, 1, True).flat_map(lambda w: w.batch(9)),
        "ragged": lambda: words().ragged_batch(3),
        "ragged_slices": lambda: Dataset.from_tensor_slices(tf.strings.split(WORDS)).batch(2),
        "sparse": lambda: numbers(3).map(sparse_row).batch(2),
        "sparse_unbatch": lambda: numbers(4).map(sparse_row).batch(4).unbatch(),
        "zip": lambda: Dataset.zip(numbers().repeat(), words(), numbers(4)),
        "concatenate": lambda: numbers(2).concatenate(numbers(0)).concatenate(numbers(3)),
        "take_skip": lambda: numbers().skip(2).take(-1).take(5).skip(1),
        "skip_all": lambda: numbers().skip(-1),
        "repeat": lambda: numbers(3).repeat(2).repeat().take(14),
        "repeat_nothing": lambda: numbers().filter(lambda x: x < 0).repeat().take(2),
        "shard": lambda: numbers().shard(3, 1),
        "unique": lambda: numbers().map(lambda x: x * x % 7).unique(),
        "hints": lambda: with_options(numbers(3)),
        "miscounted": lambda: numbers(3).apply(tf.data.experimental.assert_cardinality(4)),
        "shuffle_repeat": lambda: numbers().shuffle(4, seed=1).repeat(3),
        "shuffle_all": lambda: numbers().shuffle(tf.data.UNKNOWN_CARDINALITY, seed=2),
        "shuffle_alike": lambda: numbers().shuffle(20, 3, reshuffle_each_iteration=False).repeat(2),
        "cache": lambda: numbers().shuffle(5, seed=4).cache().repeat(2),
    }
    return {name: lambda make=make: listed(make()) for name, make in datasets.items()} | {
        "iterator": lambda: pulled(words(), 3),
        "iterator_ends": lambda: pulled(numbers(2), 3),
        "iterator_loop": lambda: looped(numbers(5)),
        "optionals": optionals,
        "single": lambda: numbers(3).batch(3).get_single_element(),
        "single_of_two": lambda: numbers(2).get_single_element(),
        "table": lambda: table_of(Dataset.zip(lines(folder() + "/lines.txt"), numbers())),
        "variable": counted,
        "ragged_map_fn": ragged_maps,
    }


def queues(_):
    def filled(queue, *columns):
        queue.enqueue_many(columns)
        return queue

    def fifo():
        return filled(tf.queue.FIFOQueue(9, [tf.int32, tf.string], [[], []]), [1, 2, 3], [*"abc"])

    def closed(queue):
        queue.close()
        return queue

    def drained(queue, *counts):
        return [queue.dequeue_up_to(count) for count in counts]

    def padded():
        queue = tf.queue.PaddingFIFOQueue(9, [tf.float32], [[None, 2]])
        for rows in (1, 3, 0):
            queue.enqueue([tf.ones([rows, 2])])
        return queue.dequeue_many(0), queue.dequeue_many(3)

    def shuffled():
        queue = tf.queue.RandomShuffleQueue(20, 3, [tf.int32], [[]], seed=7)
        first = filled(queue, tf.range(10)).dequeue_many(6)
        return first, closed(queue).dequeue_many(4)

    def by_priority():
        queue = tf.queue.PriorityQueue(9, [tf.string], [[]])
        return filled(queue, np.int64([5, -1, 3]), [*"abc"]).dequeue_many(3)

    return {
        "fifo": lambda: (lambda q: (q.dequeue(), q.size(), q.dequeue_many(2), q.is_closed()))(
            fifo()
        ),
        "up_to": lambda: drained(closed(fifo()), 2, 2),
        "up_to_nothing": lambda: drained(closed(fifo()), 3, 1),
        "too_few": lambda: closed(fifo()).dequeue_many(4),
        "put_closed": lambda: filled(closed(fifo()), [4], ["d"]).size(),
        "closed_twice": lambda: closed(closed(fifo())).is_closed(),
        "shapeless": lambda: filled(tf.queue.FIFOQueue(9, [tf.int32]), [1]).dequeue_many(1),
        "padded": padded,
        "shuffled": shuffled,
        "priority": by_priority,
    }


def summaries(_):
    values = np.float32([0, -1.5, 1e-3, 2, 2.1, 1e25])
    images = RANDOM.standard_normal([3, 2, 3, 3]).astype(np.float32)
    images[0, 0, 0, 1] = np.nan

    def scalars():
        return raw.ScalarSummary(tags=["a", "b"], values=[0, 3])

    def pixels(tensor):
        """The last image, which is a PNG file that starts at a known place."""
        summary = raw.ImageSummary(tag="i", tensor=tensor, max_images=1)
        return tf.io.decode_png(tf.strings.substr(summary, 21, -1))

    return {
        "scalars": scalars,
        "histogram": lambda: raw.HistogramSummary(tag="h", values=values),
        "histogram_empty": lambda: raw.HistogramSummary(tag="h", values=values[:0]),
        "histogram_nan": lambda: raw.HistogramSummary(tag="h", values=[np.nan]),
        "images": lambda: [pixels(x) for x in (images, abs(images[1:]), np.uint8(images[1:] > 0))],
        "audio": lambda: raw.AudioSummaryV2(tag="s", tensor=images[1], sample_rate=8000.0),
        "tensor": lambda: raw.TensorSummaryV2(
            tag="t", tensor=values, serialized_summary_metadata=b"\x12\x01x"
        ),
        "merged": lambda: raw.MergeSummary(
            inputs=[scalars(), raw.ScalarSummary(tags="c", values=1.5)]
        ),
        "merged_twice": lambda: raw.MergeSummary(inputs=[scalars(), scalars()]),
    }


def quantized(_):
    def floats(*shape):
        return (RANDOM.standard_normal(shape) * 3).astype(np.float32)

    def levels(*shape, low=-3.3, high=7.1):
        return tf.bitcast(RANDOM.integers(0, 256, shape, np.uint8), tf.quint8), low, high

    def sums(*shape):
        return (
            tf.bitcast(RANDOM.integers(-(2**22), 2**22, shape, np.int32), tf.qint32),
            -900.0,
            900.0,
        )

    def call(op, *inputs, **attrs):
        names = [each.name for each in op_def_registry.get(op).input_arg]
        return getattr(raw, op)(**dict(zip(names, inputs, strict=True)), **attrs)

    def of_two(op, a, b, **attrs):
        return call(op, a[0], b[0], *a[1:], *b[1:], **attrs)

    def other(*shape):
        return levels(*shape, low=-0.7, high=0.4)

    def resized(given, **attrs):
        return call("QuantizedResizeBilinear", given[0], [5, 7], *given[1:], **attrs)

    def concatenated(*parts):
        return call("QuantizedConcat", 1, *map(list, zip(*parts, strict=True)))

    pads = [[0, 0], [1, 2], [2, 1], [0, 0]]
    window = {"strides": [1, 2, 2, 1], "padding": "SAME"}
    pool = window | {"ksize": [1, 3, 3, 1]}
    types = (tf.quint8, tf.qint8, tf.quint16, tf.qint16)
    return {
        "quantize": lambda: [
            call("QuantizeV2", floats(24), low, high, T=kind, mode=mode)
            for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED")
            for kind in types
            for low, high in ((-2.3, 4.1), (1.0, 1.0))
        ],
        "quantize_to_even": lambda: call(
            "QuantizeV2",
            np.float32([-200, -1.5, 0.5, 2.5]),
            -127.0,
            127.0,
            T=tf.qint8,
            mode="SCALED",
            round_mode="HALF_TO_EVEN",
            narrow_range=True,
        ),
        "quantize_channels": lambda: [
            call(
                "QuantizeV2",
                floats(2, 2, 5),
                [-1.0, 0.5],
                [3.0, 2.0],
                T=tf.qint8,
                mode=mode,
                axis=1,
            )
            for mode in ("MIN_COMBINED", "SCALED")
        ],
        "quantize_falling": lambda: call("QuantizeV2", floats(2), 1.0, 0.0, T=tf.qint8),
        "and_dequantize_gradient": lambda: call(
            "QuantizeAndDequantizeV4Grad", floats(4, 2), floats(4, 2), [-1.0, 0], [1.0, 3], axis=1
        ),
        "requantize": lambda: call("Requantize", *sums(50), -1.0, 1.3, out_type=tf.quint8),
        "range": lambda: call("RequantizationRange", *sums(50)),
        "shrink": lambda: call("QuantizeDownAndShrinkRange", *sums(50), out_type=tf.quint8),
        "product": lambda: of_two(
            "QuantizedMatMul", levels(3, 700), other(2, 700), transpose_b=True
        ),
        "product_far": lambda: of_two(
            "QuantizedMatMul",
            levels(5, 3, low=20.0, high=21.0),
            levels(5, 2, low=30.0, high=31.0),
            transpose_a=True,
        ),
        "convolution": lambda: [
            of_two("QuantizedConv2D", levels(2, 6, 5, 33), other(3, 3, 33, 2), **window),
            of_two(
                "QuantizedConv2D",
                levels(1, 4, 5, 2),
                other(2, 3, 2, 3),
                strides=[1] * 4,
                padding="VALID",
            ),
        ],
        "bias": lambda: of_two("QuantizedBiasAdd", levels(9, 4), other(4), out_type=tf.qint32),
        "add": lambda: [
            of_two("QuantizedAdd", levels(3, 4), other(*s)) for s in ((3, 4), (4,), ())
        ],
        "multiply": lambda: [
            of_two("QuantizedMul", other(*s), levels(3, 4)) for s in ((3, 4), (4,), ())
        ],
        "rectifiers": lambda: [
            call("QuantizedRelu", *levels(30)),
            call("QuantizedRelu6", *levels(30)),
            call("QuantizedRelu", *sums(9), out_type=tf.qint32),
        ],
        "pools": lambda: [
            call(f"Quantized{op}Pool", *levels(2, 7, 6, 3), **pool) for op in ("Max", "Avg")
        ],
        "reshape": lambda: call("QuantizedReshape", levels(2, 3)[0], [-1, 2], 1.0, 2.0),
        "concat": lambda: concatenated(levels(2, 9), other(2, 4), levels(2, 5, low=1.0, high=2.0)),
        "resize": lambda: [
            resized(levels(2, 3, 4, 2)),
            resized(levels(1, 8, 4, 3), align_corners=True),
            resized(levels(1, 3, 9, 1), half_pixel_centers=True),
            resized(sums(1, 3, 4, 2)),
            resized((floats(1, 3, 4, 2), 0.0, 1.0)),
        ],
        "fused_pad": lambda: call(
            "FusedPadConv2D",
            floats(1, 5, 4, 3),
            pads,
            floats(3, 3, 3, 2),
            mode="SYMMETRIC",
            **window,
        ),
        "fused_resize": lambda: [
            call(
                "FusedResizeAndPadConv2D",
                floats(1, 3, 4, 2),
                [6, 7],
                pads,
                floats(3, 2, 2, 3),
                mode="REFLECT",
                resize_align_corners=aligns,
                **window,
            )
            for aligns in (False, True)
        ],
    }


def plain(tensor):
    """As a dtype that NumPy has."""
    return tf.bitcast(tensor, tensor.dtype.name[1:]) if tensor.dtype.is_quantized else tensor


def record(group):
    with tf.Graph().as_default() as graph:
        folder = v1.placeholder(tf.string, [], "folder")
        fetches = {}
        for name, case in group(lambda: folder).items():
            outputs = tf.nest.flatten(tf.function(case, autograph=False)())
            fetches[name] = [tf.identity(plain(y), f"{name}_/{i}") for i, y in enumerate(outputs)]
        results = {}
        for name, outputs in fetches.items():
            try:
                with v1.Session() as session:
                    values = session.run(outputs, {folder: str(HERE)})
            except tf.errors.OpError as error:
                results[f"{name}/error"] = error.error_code
                results[f"{name}/count"] = len(outputs)
                continue
            for i, value in enumerate(values):
                is_text = outputs[i].dtype == tf.string
                # A mark at the end keeps NumPy from dropping the zeros there.
                results[f"{name}/{i}"] = np.array(value + b".", bytes) if is_text else value
    definition = graph.as_graph_def()
    for function in definition.library.function:
        function.ClearField("arg_attr")
        for node in function.node_def:
            node.ClearField("experimental_type")
            node.attr.pop("metadata", None)
    packed = gzip.compress(definition.SerializeToString(deterministic=True), mtime=0)
    (HERE / f"{group.__name__}.pb.gz").write_bytes(packed)
    np.savez_compressed(HERE / f"{group.__name__}.npz", **results)


if __name__ == "__main__":
    write_files()
    for each in (pipelines, queues, summaries, quantized):
        record(each)
