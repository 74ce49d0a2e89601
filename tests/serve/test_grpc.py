import struct

import pytest
from google.protobuf.json_format import MessageToDict
from support import Code, fails, message, prediction, tensor

ROW = tensor("DT_FLOAT", [1, 3], float_val=[1, 2, 3])
EXAMPLES = [{"features": {"feature": {"x": {"float_list": {"value": [x]}}}}} for x in (1, 2)]
INPUT = {"example_list": {"examples": EXAMPLES}}


def spec(signature=""):
    return {"name": "model", "signature_name": signature}


def test_a_reply_says_what_has_answered(server):
    reply = server.call("Predict", prediction(x=ROW))
    assert reply.outputs["y"].float_val == [2, 4, 6]
    assert MessageToDict(reply.model_spec) == {
        "name": "model",
        "version": "1",
        "signatureName": "serving_default",
    }


@pytest.mark.parametrize(
    ("signature", "dtype", "field", "values"),
    [
        ("float16", "DT_HALF", "half_val", [0x3C00, 0xFC00]),
        ("bfloat16", "DT_BFLOAT16", "half_val", [0x3F80, 0xFF80]),
        ("float64", "DT_DOUBLE", "double_val", [0.1, 1e300]),
        ("complex64", "DT_COMPLEX64", "scomplex_val", [1, 2, 3, 4]),
        ("bool", "DT_BOOL", "bool_val", [True, False]),
        ("string", "DT_STRING", "string_val", ["/wA=", ""]),
        *((f"int{n}", f"DT_INT{n}", "int_val", [-128, 127]) for n in (8, 16, 32)),
        *((f"uint{n}", f"DT_UINT{n}", "int_val", [0, 2**n - 1]) for n in (8, 16)),
        ("uint32", "DT_UINT32", "uint32_val", [0, 2**32 - 1]),
        ("int64", "DT_INT64", "int64_val", [-(2**63), 2**63 - 1]),
        ("uint64", "DT_UINT64", "uint64_val", [0, 2**64 - 1]),
    ],
)
def test_every_value_comes_back_as_it_went(server, signature, dtype, field, values):
    for sent in (tensor(dtype, [2, 1], **{field: values}), tensor(dtype, [0, 3])):
        reply = server.call("Predict", prediction(signature, x=sent))
        assert reply.outputs["y"] == message("tensorflow.TensorProto", sent)


def packed(*values):
    proto = message("tensorflow.TensorProto", tensor("DT_FLOAT", [len(values)]))
    proto.tensor_content = struct.pack(f"{len(values)}f", *values)
    return MessageToDict(proto)


@pytest.mark.parametrize("count", [1, 1000])
def test_elements_may_be_raw_bytes(server, count):
    reply = server.call("Predict", prediction("float32", x=packed(*range(count))))
    assert reply.outputs["y"].float_val == list(range(count))


def test_outputs_may_be_raw_bytes(with_model):
    server = with_model(enable_serialization_as_tensor_content="true")
    reply = server.call("Predict", prediction(x=ROW))
    assert struct.unpack("3f", reply.outputs["y"].tensor_content) == (2, 4, 6)


def test_the_last_value_fills_the_rest(server):
    reply = server.call("Predict", prediction(x=tensor("DT_FLOAT", [1, 3], float_val=[1, 2])))
    assert reply.outputs["y"].float_val == [2, 4, 4]


def test_outputs_can_be_chosen(server):
    request = prediction("pair", a=tensor("DT_FLOAT", [1]), b=tensor("DT_INT64", [1, 2]))
    assert list(server.call("Predict", request | {"output_filter": ["sum"]}).outputs) == ["sum"]
    for names, words in ((["none"], "'none'"), (["sum", "sum"], "twice")):
        with fails(Code.INVALID_ARGUMENT, words):
            server.call("Predict", request | {"output_filter": names})


@pytest.mark.parametrize(
    ("request_", "code", "words"),
    [
        ({}, Code.INVALID_ARGUMENT, "names no model"),
        (prediction(name="other"), Code.NOT_FOUND, "Latest(other)"),
        (prediction(spec={"version": 2}), Code.NOT_FOUND, "Specific(model, 2)"),
        (prediction("none"), Code.FAILED_PRECONDITION, "no signature 'none'"),
        (prediction(), Code.INVALID_ARGUMENT, "'x'"),
        (prediction(x=ROW, z=ROW), Code.INVALID_ARGUMENT, "'z'"),
        (prediction(x=tensor("DT_INT32", [1, 3])), Code.INVALID_ARGUMENT, "int32"),
        (prediction(x={}), Code.INVALID_ARGUMENT, "dtype"),
        (prediction(x=tensor("DT_RESOURCE", [])), Code.INVALID_ARGUMENT, "dtype"),
        (prediction(x=tensor("DT_FLOAT", [-1])), Code.INVALID_ARGUMENT, "shape"),
        (prediction(x=tensor("DT_FLOAT", [2**40] * 2)), Code.INVALID_ARGUMENT, "shape"),
        (prediction(x=tensor("DT_FLOAT", [1] * 33)), Code.INVALID_ARGUMENT, "32 dimensions"),
        (prediction(x=tensor("DT_FLOAT", [2**40])), Code.RESOURCE_EXHAUSTED, "too large"),
        (
            prediction(x=tensor("DT_FLOAT", [3], tensor_content="AA==")),
            Code.INVALID_ARGUMENT,
            "'x'",
        ),
    ],
)
def test_a_bad_request_is_named(server, request_, code, words):
    with fails(code, words):
        server.call("Predict", request_)


def test_bytes_that_are_no_request_are_refused(server):
    with fails(Code.INVALID_ARGUMENT, "no PredictRequest"):
        server.channel.unary_unary("/tensorflow.serving.PredictionService/Predict")(b"\xff")


def test_examples_are_classified_and_regressed_alone_or_together(server):
    classes = server.call("Classify", {"model_spec": spec("classify"), "input": INPUT}).result
    assert [[(c.label, c.score) for c in row.classes] for row in classes.classifications] == [
        [("up", 1), ("down", -1)],
        [("up", 2), ("down", -2)],
    ]
    values = server.call("Regress", {"model_spec": spec("regress"), "input": INPUT}).result
    assert [each.value for each in values.regressions] == [2, 4]

    tasks = [
        {"model_spec": spec(name), "method_name": f"tensorflow/serving/{name}"}
        for name in ("classify", "regress")
    ]
    first, second = server.call("MultiInference", {"tasks": tasks, "input": INPUT}).results
    assert (first.classification_result, second.regression_result) == (classes, values)
    with fails(Code.INVALID_ARGUMENT, "two tasks"):
        server.call("MultiInference", {"tasks": tasks * 2, "input": INPUT})


def test_method_names_are_checked_on_request(with_model):
    server = with_model(enable_signature_method_name_check="true")
    with fails(Code.INVALID_ARGUMENT, "is for tensorflow/serving/predict"):
        server.call("Regress", {"model_spec": spec("regress"), "input": INPUT})


def test_metadata_has_the_signatures(server):
    request = {"model_spec": spec(), "metadata_field": ["signature_def"]}
    signatures = message("tensorflow.serving.SignatureDefMap", {})
    assert server.call("GetModelMetadata", request).metadata["signature_def"].Unpack(signatures)
    assert sorted(signatures.signature_def["pair"].outputs) == ["next", "sum"]
    with fails(Code.INVALID_ARGUMENT, "signature_def"):
        server.call("GetModelMetadata", {"model_spec": spec()})


def test_health_knows_the_server_and_its_models(server):
    for name in ("", "model", "tensorflow.serving.PredictionService"):
        assert MessageToDict(server.call("Check", {"service": name})) == {"status": "SERVING"}
    with fails(Code.NOT_FOUND, "'other'"):
        server.call("Check", {"service": "other"})
