import contextlib

import pytest
from support import HOST, MODEL, MODEL_SERVER, PROGRAM, Server, free_ports


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One for all the tests that change nothing."""
    log = tmp_path_factory.mktemp("server") / "log"
    running = Server([PROGRAM, "serve", MODEL, "--port", 0], log)
    yield running
    running.stop()


@pytest.fixture
def start(tmp_path):
    with contextlib.ExitStack() as stack:

        def run(words):
            running = Server(words, tmp_path / f"log{len(list(tmp_path.glob('log*')))}")
            stack.callback(running.stop)
            return running

        yield run


@pytest.fixture
def serve(start):
    return lambda *flags, model=MODEL: start([PROGRAM, "serve", model, "--port", 0, *flags])


@pytest.fixture
def base(tmp_path):
    """An empty folder for a model's versions."""
    (tmp_path / "versions").mkdir()
    return tmp_path / "versions"


@pytest.fixture
def model_server(start, base, tmp_path):
    """Takes Serving's flags as keywords. With `config`, that text is the model config file."""

    def run(config=None, **flags):
        rest_port, grpc_port = free_ports()
        (tmp_path / "monitoring").write_text("prometheus_config { enable: true }")
        usual = {"host": HOST, "port": grpc_port, "rest_api_port": rest_port}
        usual |= {"model_name": "model", "model_base_path": base}
        usual |= {"file_system_poll_wait_seconds": 0.02}
        usual |= {"monitoring_config_file": tmp_path / "monitoring"}
        if config is not None:
            (tmp_path / "config").write_text(config)
            usual["model_config_file"] = tmp_path / "config"
        return start([MODEL_SERVER, *(f"--{k}={v}" for k, v in (usual | flags).items())])

    return run


@pytest.fixture
def with_model(model_server, base):
    (base / "1").symlink_to(MODEL)
    return model_server
