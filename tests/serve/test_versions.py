import os
import shutil
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import MODEL, Code, add_version, eventually, fails, message, prediction, tensor

ZERO = tensor("DT_FLOAT", [1], float_val=[0])


def number_of(server, model="model"):
    return server.rest(model=model, inputs=[0])["outputs"][0]


def available(server, model="model"):
    return {number for number, state in server.states(model).items() if state == "AVAILABLE"}


def error_of(server, number):
    statuses = server.http(f"/v1/models/model/versions/{number}")[1].get("model_version_status")
    return statuses and statuses[0]["status"]["error_message"]


def config(base, more="", name="model"):
    return f"model_config_list {{ config {{ name: '{name}' base_path: '{base}' {more} }} }}"


def reload(server, **paths):
    models = [{"name": name, "base_path": str(path)} for name, path in paths.items()]
    return server.call(
        "HandleReloadConfigRequest", {"config": {"model_config_list": {"config": models}}}
    )


def test_the_latest_version_takes_over_and_can_be_taken_back(model_server, base):
    add_version(base, 9)
    server = model_server()
    add_version(base, 10)
    eventually(lambda: server.states() == {9: "END", 10: "AVAILABLE"})
    assert number_of(server) == 10
    (base / "10").rename(base / "withdrawn")
    eventually(lambda: server.states() == {9: "AVAILABLE", 10: "END"})
    assert number_of(server) == 9
    assert "loaded version 10" in server.log


def test_a_server_is_live_before_it_is_ready(model_server, base):
    server = model_server()
    watch = server.call("Watch", {})
    assert (server.http("/healthz")[0], server.http("/readyz")[0], next(watch).status) == (
        200,
        503,
        2,
    )
    add_version(base, 1)
    assert (next(watch).status, server.http("/readyz")[0]) == (1, 200)


@pytest.mark.parametrize(
    ("policy", "numbers"),
    [
        ("latest { num_versions: 2 }", {2, 3}),
        ("all {}", {1, 2, 3}),
        ("specific { versions: 1 versions: 3 }", {1, 3}),
    ],
)
def test_the_policy_chooses_versions(model_server, base, policy, numbers):
    for number in (1, 2, 3):
        add_version(base, number)
    server = model_server(config(base, f"model_version_policy {{ {policy} }}"))
    assert available(server) == numbers
    assert {number_of(server, f"model/versions/{n}") for n in numbers} == numbers
    assert number_of(server) == 3


def test_a_label_follows_the_config_file(model_server, base, tmp_path):
    def labelled(number):
        label = f"version_labels {{ key: 'stable' value: {number} }}"
        return config(base, f"model_version_policy {{ all {{}} }} {label}")

    add_version(base, 1)
    add_version(base, 2)
    server = model_server(labelled(1), model_config_file_poll_wait_seconds=0.02)
    reply = server.call("Predict", prediction(spec={"version_label": "stable"}, x=ZERO))
    assert reply.model_spec.version.value == number_of(server, "model/labels/stable") == 1

    (tmp_path / "config").write_text("model_config_list { config {")
    eventually(lambda: "the config stays as it was" in server.log)
    (tmp_path / "config").write_text(labelled(3))
    eventually(lambda: "the label 'stable' is for version 3" in server.log)
    assert number_of(server, "model/labels/stable") == 1
    add_version(base, 3)
    eventually(lambda: number_of(server, "model/labels/stable") == 3)


@pytest.mark.parametrize(
    "file",
    ["saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001"],
)
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: os.truncate(path, 20)])
def test_a_half_copied_version_waits_until_it_is_whole(with_model, base, file, damage):
    server = with_model()
    shutil.copytree(MODEL, base / "next")
    damage(base / "next" / file)
    (base / "next").rename(base / "2")
    eventually(lambda: error_of(server, 2))
    assert available(server) == {1}
    assert server.rest(inputs=[[1, 2, 3]]) == {"outputs": [[2, 4, 6]]}
    assert "cannot load version 2" in server.log
    shutil.copy(MODEL / file, base / "2" / file)
    eventually(lambda: available(server) == {2})


def test_warming_up_leaves_no_trace(serve):
    assert serve().rest(signature_name="count", inputs=0) == {"outputs": 1}


def record(payload):
    def checked(data):
        crc = 0xFFFFFFFF
        for byte in data:
            crc ^= byte
            for _ in range(8):
                crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
        crc ^= 0xFFFFFFFF
        return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

    return checked(struct.pack("<Q", len(payload))) + checked(payload)


def test_recorded_requests_warm_a_version_or_keep_it_out(model_server, base):
    def add(number, signature):
        fields = prediction(signature, name="any", by=tensor("DT_INT32", [], int_val=[9]))
        log = message("tensorflow.serving.PredictionLog", {})
        log.predict_log.request = message(
            "tensorflow.serving.PredictRequest", fields
        ).SerializeToString()
        folder = shutil.copytree(MODEL, base / "next") / "assets.extra"
        folder.mkdir()
        (folder / "tf_serving_warmup_requests").write_bytes(2 * record(log.SerializeToString()))
        (base / "next").rename(base / str(number))

    add(1, "count")
    server = model_server()
    assert server.rest(signature_name="count", inputs=0) == {"outputs": 21}
    add(2, "none")
    assert "record 1" in eventually(lambda: error_of(server, 2))
    assert available(server) == {1}


def test_a_client_reloads_only_within_the_allowed_folders(model_server, base, tmp_path):
    for folder in (base, tmp_path / "more/other", tmp_path / "secret"):
        add_version(folder, 1)
    (tmp_path / "more/link").symlink_to(tmp_path / "secret")
    server = model_server(allowed_model_folder=tmp_path / "more")
    for path in ("secret", "more/../secret", "more/link", "more2"):
        with fails(Code.PERMISSION_DENIED, "--allowed_model_folder"):
            reload(server, other=tmp_path / path)
    with fails(Code.INVALID_ARGUMENT, "model_config_list"):
        server.call("HandleReloadConfigRequest", {})
    assert number_of(server) == 1

    reload(server, other=tmp_path / "more/other")
    assert number_of(server, "other") == 1
    status = {"model_spec": {"name": "model"}}
    eventually(lambda: server.call("GetModelStatus", status).model_version_status[0].state == 50)
    with fails(Code.NOT_FOUND):
        server.call("Predict", prediction(x=ZERO))


def test_no_request_is_lost_while_versions_change(model_server, base):
    add_version(base, 1)
    server = model_server(enable_batching="true")
    done = threading.Event()

    def over_grpc():
        return server.call("Predict", prediction(x=ZERO)).outputs["y"].float_val[0]

    def keep_asking(ask):
        numbers = []
        while not done.is_set():
            numbers.append(ask())
        return [*numbers, ask()]

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(keep_asking, ask) for ask in (over_grpc, lambda: number_of(server))]
        try:
            for number in range(2, 8):
                add_version(base, number)
                eventually(lambda number=number: available(server) == {number})
        finally:
            done.set()
    for numbers in (client.result() for client in clients):
        assert numbers == sorted(numbers)
        assert numbers[-1] == 7


@pytest.mark.skipif(bool(os.environ.get("SANITIZE")), reason="sanitizers keep freed memory")
def test_an_unloaded_version_gives_its_memory_back(model_server, base):
    def mebibytes():
        return int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[1]) / 256

    add_version(base, 1)
    server = model_server()
    before = mebibytes()
    add_version(base, 2, elements=1 << 25)
    eventually(lambda: available(server) == {2})
    assert mebibytes() > before + 100
    add_version(base, 3)
    eventually(lambda: server.states()[2] == "END")
    assert mebibytes() < before + 10
