import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import anabranch as ab
import numpy as np
import pytest

DIGITS = Path("examples/digits")
PIXELS = np.load(DIGITS / "pixels.npy")
REAL = "xla-cpu-pjrt,cpu_device_count=2"


def cli(*arguments, fails=False, **variables):
    environment = os.environ | {"PYTHONPATH": sysconfig.get_path("purelib")} | variables
    done = subprocess.run(
        [os.environ["ANABRANCH"], *map(str, arguments)],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == int(fails), done.stderr
    return done.stderr if fails else done.stdout


def stage(plan, name):
    return plan.partition(f"== {name}\n")[2].partition("\n== ")[0]


def test_devices_are_named_by_their_platform(plugins):
    assert [name.partition("device:")[2] for name in plugins] == ["XLA_CPU:0", "XLA_CPU:1", "GPU:0"]
    assert ab.load_pjrt_plugin("xla-cpu-pjrt") == plugins


@pytest.mark.parametrize(
    ("options", "device"),
    [
        ({}, "XLA_CPU:0"),
        ({"device": "XLA_CPU:1"}, "XLA_CPU:1"),
        ({"device": "cpu"}, "CPU:0"),
        ({"replicas": 2}, "XLA_CPU:0"),
    ],
)
def test_a_model_gives_tensorflows_results(options, device):
    model = ab.load(DIGITS / "model", **options)
    assert model.device.endswith(f"device:{device}")
    for rows in 359, 3, 359:
        np.testing.assert_allclose(
            model(PIXELS[:rows]), np.load(DIGITS / "probabilities.npy")[:rows], atol=1e-5
        )


@pytest.mark.parametrize(
    "how", [{}, {"optimizer": "sgd"}, {"optimizer": "sgd", "momentum": 0.9}, {"optimizer": "adamw"}]
)
def test_training_on_two_devices_follows_the_cpus_curve(how):
    rows = [np.load(DIGITS / f"train_{name}.npy")[:256] for name in ("pixels", "labels")]
    rows[1] = (rows[1] + 1) % 10
    curves = []
    for device in "CPU", "XLA_CPU":
        model = ab.load(DIGITS / "model", device=device, replicas=2)
        curves.append(
            [
                epoch.loss
                for epoch in model.fit(
                    *rows, epochs=4, loss="cross-entropy", learning_rate=0.01, **how
                )
            ]
        )
    assert curves[0][-1] < 0.9 * curves[0][0]
    np.testing.assert_allclose(curves[1], curves[0], rtol=1e-3)


def test_tensors_go_between_devices_and_meet_in_collectives():
    first, second = (
        ab.ParallelDevice(names) for names in (["XLA_CPU:0", "XLA_CPU:1"], ["XLA_CPU:1", "CPU:0"])
    )
    parts = first.unpack(first.pack([np.float32([1, 2]), np.float32([10, 20])]) * 2)
    assert (parts[1] + 1).device.endswith("XLA_CPU:1")
    with second:
        total = ab.ops.CollectiveReduceV2(
            second.pack(parts), 2, 1, 1, [], merge_op="Add", final_op="Id"
        )
    assert [part.numpy().tolist() for part in second.unpack(total)] == [[22, 44]] * 2


def test_a_result_that_the_host_has_changed_is_sent_again():
    device = ab.ParallelDevice(["XLA_CPU:0"])
    with device:
        variable = ab.Variable(np.float32([1, 2, 3]))
        variable.assign_add(np.float32([1, 1, 1]))
        ab.ops.ResourceScatterUpdate(variable._resource, [1], np.float32([7]))
        assert device.unpack(variable * 2)[0].numpy().tolist() == [4, 14, 8]


@pytest.mark.skipif(bool(os.environ.get("SANITIZE")), reason="the sanitizer keeps freed memory")
def test_ten_thousand_calls_leave_memory_flat():
    model = ab.load(DIGITS / "model")

    def resident_after(calls):
        for _ in range(calls):
            model(PIXELS[:4])
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    warm = resident_after(1000)
    assert resident_after(10_000) - warm < 1 << 20


def test_a_full_or_lost_device_is_an_error_for_whoever_waits():
    fake = ab.ParallelDevice(["GPU:0"])
    with pytest.raises(ab.ResourceExhaustedError, match=r"float\[20000\] to GPU:0.*out of memory"):
        fake.pack([np.zeros(20_000, np.float32)])
    (copy,) = fake.unpack(fake.pack([np.zeros(3, np.float32)]))
    for _ in range(2):
        with pytest.raises(ab.Error, match=r"GPU:0.*lost"):
            copy.numpy()
    assert ab.load(DIGITS / "model")(PIXELS).shape == (359, 10)


def test_a_child_of_a_fork_is_told_that_the_plugin_is_its_parents():
    program = f"""
import os, anabranch as ab, numpy as np
ab.load_pjrt_plugin("xla-cpu-pjrt")
model = ab.load("{DIGITS}/model")
model(np.load("{DIGITS}/pixels.npy"))
if os.fork() == 0:
    try:
        model(np.load("{DIGITS}/pixels.npy"))
    except ab.Error as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""
    if os.environ.get("SANITIZE"):
        pytest.skip("the sanitizer's allocator does not survive a fork among threads")
    assert "survive a fork" in subprocess.check_output(
        [sys.executable, "-c", program], text=True, timeout=60
    )


@pytest.mark.parametrize(
    ("plugin", "mode", "message"),
    [
        ("/no/such.so", "", "No such file"),
        ("no-such-wheel", "", "no wheel of that name"),
        ("README.md", "", "ELF"),
        (os.environ["OTHER_LIBRARY"], "", "lacks GetPjrtApi"),
        (os.environ["FAKE_PLUGIN"], "newer", "version 1.81"),
        (os.environ["FAKE_PLUGIN"], "absent", "no driver"),
        (os.environ["FAKE_PLUGIN"], "empty", "no GPU device"),
    ],
)
def test_a_plugin_that_cannot_be_used_is_named(plugin, mode, message):
    assert message in cli("inspect", DIGITS / "model", "--pjrt", plugin, fails=True, FAKE_PJRT=mode)
    assert message in cli(
        "inspect", DIGITS / "model", fails=True, FAKE_PJRT=mode, ANABRANCH_PJRT_PLUGIN=plugin
    )


def test_a_device_that_is_not_there_is_named():
    assert "Load a PJRT plugin" in cli("inspect", DIGITS / "model", "--device", "GPU", fails=True)
    assert "'XLA_CPU:1'" in cli(
        "inspect", DIGITS / "model", "--pjrt", REAL, "--device", "XLA_CPU:2", fails=True
    )
    assert "3 replicas" in cli(
        "bench", DIGITS / "model", "--pjrt", REAL, "--replicas", 3, fails=True
    )


def test_the_plan_shows_the_split():
    plan = cli(
        "inspect",
        DIGITS / "model",
        "--plan",
        ANABRANCH_PJRT_PLUGIN=REAL,
        ANABRANCH_DEVICE="XLA_CPU:1",
    )
    assert "MatMul(" in stage(plan, "specialise")
    assert stage(plan, "fuse").count("(") == 2
    assert "on XLA_CPU:1: " in stage(plan, "fuse")


def test_run_shares_rows_among_devices(tmp_path):
    cli(
        "run",
        DIGITS / "model",
        "--input",
        DIGITS / "pixels.npy",
        "--pjrt",
        REAL,
        "--replicas",
        2,
        "--output",
        tmp_path,
    )
    np.testing.assert_allclose(
        np.load(tmp_path / "probabilities.npy"), np.load(DIGITS / "probabilities.npy"), atol=1e-5
    )


def test_convert_writes_stablehlo_for_the_shape_asked(tmp_path):
    cli(
        "convert",
        DIGITS / "model",
        tmp_path / "digits.mlir",
        "--shape",
        "pixels=" + ",".join(map(str, PIXELS[:7].shape)),
    )
    head, _, body = (tmp_path / "digits.mlir").read_text().partition("\n")
    assert head.startswith("func.func @main(%1: tensor<7x")
    assert head.endswith("-> (tensor<7x10xf32>) {")
    assert '"stablehlo.dot_general"' in body
