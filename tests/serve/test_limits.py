import gzip
import json
import signal

import pytest
from support import FOREVER, PATIENCE, Code, eventually, fails, prediction, spinning, tensor

PREDICT = "/v1/models/model:predict"
ROW = {"inputs": [[1, 2, 3]]}


def spin_over_rest(server, steps):
    connection = server.connect()
    connection.request("POST", PREDICT, json.dumps({"signature_name": "spin", "inputs": [steps]}))
    return connection


def status_after(server, text):
    with server.socket() as client:
        client.sendall(text.encode())
        return int(client.recv(100).split()[1])


def test_a_large_request_is_refused_before_it_is_read(serve):
    server = serve("--max-request", "1000")
    assert status_after(server, f"POST {PREDICT} HTTP/1.1\r\nContent-Length: 1001\r\n\r\n") == 413
    assert server.http(PREDICT, iter([b" " * 600] * 2))[0] == 413
    status, reply = server.http(PREDICT, gzip.compress(bytes(2000)), {"Content-Encoding": "gzip"})
    assert (status, "unpacks" in reply["error"]) == (429, True)
    with fails(Code.RESOURCE_EXHAUSTED):
        server.call("Predict", prediction(x=tensor("DT_FLOAT", [300], float_val=[1] * 300)))
    assert server.http(PREDICT, ROW)[0] == 200


@pytest.mark.parametrize(
    ("text", "status"),
    [(f"GET /healthz HTTP/1.1\r\nA: {'a' * 20_000}\r\n\r\n", 431), ("Hello\r\n\r\n", 400)],
    ids=["long", "other"],
)
def test_what_is_no_short_http_is_refused(server, text, status):
    assert status_after(server, text) == status


def test_a_slow_client_is_dropped(with_model):
    server = with_model(client_timeout_seconds=0.3)
    assert status_after(server, "GET /healthz") == 408
    assert status_after(server, f"POST {PREDICT} HTTP/1.1\r\nContent-Length: 9\r\n\r\n{{") == 408
    with server.socket() as silent:
        assert silent.recv(1) == b""


def test_a_connection_too_many_is_told_so(with_model):
    server = with_model(max_connections=2)
    with server.socket(), server.socket():
        assert server.http("/healthz")[0] == 503
    eventually(lambda: server.http("/healthz")[0] == 200)


def test_a_full_server_refuses_and_recovers(serve):
    server = serve("--max-queue", 2)
    endless = [server.stub("Predict").future(spinning(FOREVER)) for _ in range(2)]
    server.wait_for_queue(2)
    assert server.http(PREDICT, ROW)[0] == 503
    with fails(Code.UNAVAILABLE, "busy"):
        server.call("Predict", spinning(1))
    assert server.http("/healthz")[0] == 200
    for each in endless:
        each.cancel()
    server.wait_for_queue(0)
    assert server.http(PREDICT, ROW)[0] == 200


def test_the_bytes_of_all_requests_are_bounded(with_model):
    server = with_model(max_queue_bytes=1000)
    with server.socket() as first:
        first.sendall(f"POST {PREDICT} HTTP/1.1\r\nContent-Length: 900\r\n\r\n{' ' * 800}".encode())
        eventually(lambda: server.metric("anabranch_queue_bytes") == 800)
        assert server.http(PREDICT, json.dumps(ROW).ljust(300))[0] == 503
    eventually(lambda: server.metric("anabranch_queue_bytes") == 0)


def test_a_deadline_ends_the_run(with_model):
    server = with_model(rest_api_timeout_in_ms=200)
    assert spin_over_rest(server, FOREVER).getresponse().status == 504
    with fails(Code.DEADLINE_EXCEEDED):
        server.call("Predict", spinning(FOREVER), timeout=0.2)
    server.wait_for_queue(0)


def test_a_dropped_connection_ends_the_run(with_model):
    server = with_model(rest_api_timeout_in_ms=0)
    connection = spin_over_rest(server, FOREVER)
    server.wait_for_queue(1)
    connection.close()
    server.wait_for_queue(0)


def test_sigterm_finishes_what_was_accepted(with_model):
    server = with_model(grpc_max_threads=1)
    blocker = spin_over_rest(server, FOREVER)
    server.wait_for_queue(1)
    over_rest, over_grpc = spin_over_rest(server, 5), server.stub("Predict").future(spinning(6))
    server.wait_for_queue(3)
    server.process.send_signal(signal.SIGTERM)
    eventually(lambda: "stopping, with 3 requests" in server.log)
    blocker.close()
    assert json.load(over_rest.getresponse()) == {"outputs": [5]}
    assert over_grpc.result().outputs["steps"].int64_val == [6]
    assert server.process.wait(PATIENCE) == 0


def test_sigterm_does_not_wait_for_ever(with_model):
    server = with_model(shutdown_timeout_seconds=0.1)
    over_rest = spin_over_rest(server, FOREVER)
    over_grpc = server.stub("Predict").future(spinning(FOREVER))
    server.wait_for_queue(2)
    server.process.send_signal(signal.SIGTERM)
    assert server.process.wait(PATIENCE) == 0
    assert over_grpc.exception().code() in (Code.UNAVAILABLE, Code.CANCELLED)
    over_rest.close()
