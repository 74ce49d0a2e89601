"""tf.data, queues, summaries and TF1's quantized nodes, against TensorFlow's recorded results."""

import gzip
import shutil
from pathlib import Path

import anabranch
import numpy as np
import pytest

DATA = Path(__file__).parents[1] / "data" / "deployed"


def cases():
    found = {}
    for file in sorted(DATA.glob("*.npz")):
        for key, value in np.load(file).items():
            name, output = key.split("/")
            found.setdefault((file.stem, name), {})[output] = value
    return [pytest.param(*key, wanted, id="/".join(key)) for key, wanted in found.items()]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The graphs beside their files, which is as far as a restricted model can reach."""
    copy = shutil.copytree(DATA, tmp_path_factory.mktemp("graphs") / "deployed")
    for packed in copy.glob("*.pb.gz"):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    return copy


def run(graph, name, outputs, files, **options):
    nodes = [f"{name}_/{output}" for output in outputs]
    model = anabranch.load(graph, outputs=nodes, **options)
    signature = next(iter(model.signatures.values()))
    results = signature(*[str(files)] * len(signature.inputs))
    return [results[node] for node in nodes]


@pytest.mark.parametrize(("group", "name", "wanted"), cases())
def test_agrees_with_tensorflow(folder, group, name, wanted):
    graph = folder / f"{group}.pb"
    if "error" in wanted:
        with pytest.raises(anabranch.Error) as raised:
            run(graph, name, range(wanted["count"]), folder)
        assert raised.value.code == wanted["error"], raised.value
        return
    for got, want in zip(run(graph, name, wanted, folder), wanted.values(), strict=True):
        if want.dtype.kind == "S":
            np.testing.assert_array_equal(np.array(got + b".", bytes), want, strict=True)
        elif want.dtype.kind == "f":
            scale = np.sqrt(np.mean(np.square(want))) if want.size else 0
            np.testing.assert_allclose(got, want, 1e-5, 1e-5 * scale, strict=True)
        else:
            np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("name", ["lines", "records", "records_gzip", "fixed"])
def test_a_restricted_model_reads_no_data_set_outside_its_folder(folder, name):
    with pytest.raises(PermissionError, match="restricted"):
        run(folder / "pipelines.pb", name, [1], DATA)
    run(folder / "pipelines.pb", name, [1], DATA, trust=True)
