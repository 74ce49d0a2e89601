import json
import ssl
import subprocess

import grpc
import pytest
from support import HOST, MODEL, MODEL_SERVER, PATIENCE, PROGRAM, Code, fails, spinning


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Each certificate is its own authority."""
    folder = tmp_path_factory.mktemp("keys")
    for name in ("server", "client", "stranger"):
        words = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        words += f" -subj /CN={name} -addext subjectAltName=IP:{HOST}"
        words += f" -keyout {name}.key -out {name}.pem"
        subprocess.run(words.split(), cwd=folder, check=True, capture_output=True)
    return folder


def use_tls(server, keys, client=None):
    server.tls = ssl.create_default_context(cafile=keys / "server.pem")
    own = [keys / f"{client}.key", keys / f"{client}.pem"] if client else []
    if client:
        server.tls.load_cert_chain(*reversed(own))
    pems = [path.read_bytes() for path in (keys / "server.pem", *own)]
    server.channel.close()
    server.channel = server.new_channel(grpc.ssl_channel_credentials(*pems))


def assert_admitted(server):
    assert server.rest(signature_name="spin", inputs=[1]) == {"outputs": [1]}
    assert server.call("Predict", spinning(1)).outputs["steps"].int64_val == [1]


def assert_turned_away(server):
    with pytest.raises(OSError):
        server.http("/healthz")
    with fails(Code.UNAVAILABLE):
        server.call("Predict", spinning(1))


def test_tls_covers_both_ports(serve, keys):
    server = serve("--tls-key", keys / "server.key", "--tls-cert", keys / "server.pem")
    assert_turned_away(server)
    use_tls(server, keys)
    assert_admitted(server)


def test_clients_can_be_made_to_show_a_certificate(with_model, keys, tmp_path):
    files = {"server_key": "server.key", "server_cert": "server.pem", "custom_ca": "client.pem"}
    fields = [f"{field}: {json.dumps((keys / name).read_text())}" for field, name in files.items()]
    (tmp_path / "tls").write_text("\n".join([*fields, "client_verify: true"]))
    server = with_model(ssl_config_file=tmp_path / "tls")
    for client in (None, "stranger"):
        use_tls(server, keys, client)
        assert_turned_away(server)
    use_tls(server, keys, "client")
    assert_admitted(server)


def test_metrics_count_requests_by_their_outcome(serve):
    server = serve()
    assert_admitted(server)
    server.http("/v1/models/model:predict", "{}")
    server.http("/v1/models/made-up:predict", "{}")
    count = ':tensorflow:serving:request_count{model_name="%s",status="%s"}'
    assert server.metric(count % ("model", "OK")) == 2
    assert server.metric(count % ("model", "INVALID_ARGUMENT")) == 1
    assert server.metric(count % ("", "NOT_FOUND")) == 1
    assert server.metric(":tensorflow:serving:request_latency_count") == 2
    assert server.metric("anabranch_loads_total") == 1


def test_a_flag_that_means_nothing_gets_one_warning(with_model):
    server = with_model(per_process_gpu_memory_fraction=0.5, flush_filesystem_caches="false")
    assert server.log.count("has no effect here") == 2
    assert "--flush_filesystem_caches has no effect" in server.log


def test_other_origins_are_allowed_only_on_request(server, with_model):
    for each, allowed in ((server, None), (with_model(rest_api_enable_cors_support="true"), "*")):
        connection = each.connect()
        connection.request("OPTIONS", "/v1/models/model:predict")
        assert connection.getresponse().getheader("Access-Control-Allow-Origin") == allowed
        connection.close()


def refusal(*words, cwd=None):
    done = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, timeout=PATIENCE, cwd=cwd
    )
    assert done.returncode == 1, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("flags", "text", "words"),
    [
        ("", "", "give --model_base_path or --model_config_file"),
        ("--model_base_path=gs://bucket/model", "", "only local folders"),
        ("--model_config_file=none", "", "none"),
        ("--model_config_file=file", "model_config_list {\nconfig { name: 1 } }", "line 2"),
        ("--model_config_file=file", "model_config_list { config { name: 'a' } }", "base_path"),
        ("--model_base_path=. --batching_parameters_file=file", "", "needs --enable_batching"),
        ("--model_base_path=. --ssl_config_file=file", "server_key: 'a'", "server_cert"),
        ("--model_base_path=. --use_alts_credentials", "", "ALTS"),
    ],
)
def test_a_server_that_cannot_start_says_why(tmp_path, flags, text, words):
    (tmp_path / "file").write_text(text)
    assert words in refusal(MODEL_SERVER, f"--host={HOST}", *flags.split(), cwd=tmp_path)


def test_serve_needs_a_model_and_free_ports(server, tmp_path):
    assert "none" in refusal(PROGRAM, "serve", tmp_path / "none", "--port", 0)
    for rest, rpc, name in ((server.rest_port, 0, "REST"), (0, server.grpc_port, "gRPC")):
        words = refusal(PROGRAM, "serve", MODEL, "--port", rest, "--grpc-port", rpc)
        assert f"cannot listen for {name}" in words
