import pytest
from support import FOREVER, Code, fails, prediction, spinning, tensor


@pytest.fixture
def batching(with_model, tmp_path):
    def start(parameters=""):
        (tmp_path / "batching").write_text(parameters)
        flags = {"batching_parameters_file": tmp_path / "batching", "grpc_max_threads": 1}
        return with_model(enable_batching="true", **flags)

    return start


def together(server, requests):
    """They gather while the only worker is busy, with more rows than would wait for a batch."""
    rows = tensor("DT_INT64", [2000], int64_val=[FOREVER])
    blocker = server.stub("Predict").future(prediction("spin", steps=rows))
    server.wait_for_queue(1)
    futures = []
    for request in requests:
        futures.append(server.stub("Predict").future(request))
        server.wait_for_queue(1 + len(futures))
    blocker.cancel()
    return futures


def widths(*rows):
    return [prediction("width", x=tensor("DT_INT32", [1, len(row)], int_val=row)) for row in rows]


def sums_and_shapes(futures):
    outputs = [future.result().outputs for future in futures]
    return [(*each["sum"].int_val, tuple(each["shape"].int_val)) for each in outputs]


def test_requests_of_one_shape_share_a_run(batching):
    futures = together(batching(), widths([1, 2], [3], [4, 5]))
    assert sums_and_shapes(futures) == [(3, (2, 2)), (3, (1, 1)), (9, (2, 2))]


def test_others_are_padded_on_request(batching):
    futures = together(batching("pad_variable_length_inputs: true"), widths([1, 2], [3], [4, 5]))
    assert sums_and_shapes(futures) == [(3, (3, 2)), (3, (3, 2)), (9, (3, 2))]


def test_a_batch_has_an_allowed_size(batching):
    server = batching("max_batch_size { value: 4 } allowed_batch_sizes: [2, 4]")
    futures = together(server, widths(*([n] for n in range(5))))
    assert sums_and_shapes(futures) == [(n, (4 if n < 4 else 2, 1)) for n in range(5)]


def test_an_idle_server_does_not_wait(batching):
    server = batching("batch_timeout_micros { value: 3600000000 }")
    assert server.rest(signature_name="lookup", instances=[1]) == {"predictions": [20]}
    assert server.log.count("batch_timeout_micros has no effect") == 1


def test_a_bad_request_fails_alone(batching):
    requests = [prediction("lookup", i=tensor("DT_INT32", [1], int_val=[i])) for i in (0, 7, 2)]
    first, bad, last = together(batching(), requests)
    assert [each.result().outputs["y"].int_val for each in (first, last)] == [[10], [30]]
    with fails(Code.INVALID_ARGUMENT, "7"):
        bad.result()


def test_an_endless_request_that_is_given_up_frees_its_neighbours(batching):
    server = batching()
    endless, short = together(server, [spinning(FOREVER), spinning(1)])
    server.wait_for_queue(2)
    endless.cancel()
    assert short.result().outputs["steps"].int64_val == [1]


def test_outputs_that_do_not_follow_the_rows_are_not_split(batching):
    request = prediction("distinct", x=tensor("DT_INT32", [2], int_val=[5, 5]))
    futures = together(batching(), [request] * 2)
    assert [each.result().outputs["y"].int_val for each in futures] == [[5], [5]]
