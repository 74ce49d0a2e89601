#include "serve/protocol/json_writer.h"

#include <absl/strings/escaping.h>
#include <google/protobuf/util/json_util.h>
#include <simdjson.h>

#include <charconv>
#include <cmath>

#include "data/common/json.h"
#include "serve/models/report.h"

namespace anabranch::serve {
namespace {

std::string StringInJson(std::string_view text) {
  return data::Json(text).dump(-1, ' ', false, data::Json::error_handler_t::replace);
}

template <class T>
void AppendNumber(T number, std::string& out) {
  if constexpr (std::is_same_v<T, bool>) {
    out += number ? "true" : "false";
  } else if (std::isfinite(number)) {
    char digits[32];
    const std::string_view text(digits, std::to_chars(digits, std::end(digits), number).ptr);
    out += text;
    // So that a client's parser makes floats of all of them.
    if (std::is_floating_point_v<T> && text.find_first_of(".e") == std::string_view::npos)
      out += ".0";
  } else {
    out += std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity";
  }
}

void AppendBytes(const std::string& bytes, bool is_binary, std::string& out) {
  out += is_binary || !simdjson::validate_utf8(bytes)
             ? R"({"b64": ")" + absl::Base64Escape(bytes) + "\"}"
             : StringInJson(bytes);
}

// Writes a tensor from front to back, whole or row by row.
class TensorWriter {
 public:
  TensorWriter(const std::string& name, const Tensor& tensor)
      : key_(StringInJson(name) + ": "), shape_(tensor.shape()) {
    const TF_DataType dtype = tensor.dtype();
    const bool is_known =
        Take<float>(dtype == TF_HALF || dtype == TF_BFLOAT16 ? detail::CastTo(TF_FLOAT, tensor)
                                                             : tensor) ||
        Take<double, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t,
             bool>(tensor);
    if (is_known) return;
    if (dtype != TF_STRING) {
      throw Failure(TF_UNIMPLEMENTED, "the output {} is {}, which JSON cannot hold. Use gRPC.",
                    Quoted(name), AB_DataTypeName(dtype));
    }
    append_ = [texts = tensor.strings(), is_binary = name.ends_with("_bytes")](
                  int64_t index, std::string& out) { AppendBytes(texts[index], is_binary, out); };
  }

  const std::string& key() const { return key_; }

  void WriteNext(size_t level, std::string& out) {
    if (level == shape_.size()) return append_(next_++, out);
    out += '[';
    for (int64_t i = 0; i < shape_[level]; ++i) {
      if (i > 0) out += ", ";
      WriteNext(level + 1, out);
    }
    out += ']';
  }

 private:
  template <class T, class... Others>
  bool Take(const Tensor& tensor) {
    if (tensor.dtype() == DataTypeOf<T>()) {
      append_ = [tensor, values = tensor.values<T>()](int64_t index, std::string& out) {
        AppendNumber(values[index], out);
      };
      return true;
    }
    if constexpr (sizeof...(Others) > 0) return Take<Others...>(tensor);
    return false;
  }

  std::string key_;
  Shape shape_;
  std::function<void(int64_t, std::string&)> append_;
  int64_t next_ = 0;
};

std::vector<TensorWriter> WritersOf(const NamedTensors& tensors) {
  // An empty tensor takes no memory, however many empty lists it is.
  constexpr double kMostLists = 1 << 30;
  std::vector<TensorWriter> writers;
  for (const auto& [name, tensor] : tensors) {
    double lists = 1;
    for (const int64_t size : tensor.shape()) {
      lists *= static_cast<double>(size);
      if (lists <= kMostLists) continue;
      throw Failure(TF_RESOURCE_EXHAUSTED, "{} is too large for JSON", ToString(tensor));
    }
    writers.emplace_back(name, tensor);
  }
  return writers;
}

// An only tensor goes without its name.
void WriteNext(std::vector<TensorWriter>& writers, size_t level, std::string& out) {
  if (writers.size() == 1) return writers[0].WriteNext(level, out);
  out += '{';
  for (TensorWriter& writer : writers) {
    out += (&writer == writers.data() ? "" : ", ") + writer.key();
    writer.WriteNext(level, out);
  }
  out += '}';
}

int64_t CommonRows(const NamedTensors& outputs) {
  std::optional<int64_t> rows;
  for (const auto& [name, tensor] : outputs) {
    const Shape shape = tensor.shape();
    if (shape.empty() || shape[0] != rows.value_or(shape[0])) {
      throw BadInput(
          R"(the output {} is {}, so the outputs cannot be split into rows. Send "inputs" in place )"
          R"(of "instances".)",
          Quoted(name), ToString(tensor));
    }
    rows = shape[0];
  }
  return rows.value_or(0);
}

}  // namespace

std::string PredictionsInJson(const NamedTensors& outputs, bool has_rows) {
  std::vector<TensorWriter> writers = WritersOf(outputs);
  std::string out = has_rows ? R"({"predictions": [)" : R"({"outputs": )";
  for (int64_t row = 0, rows = has_rows ? CommonRows(outputs) : 1; row < rows; ++row) {
    if (row > 0) out += ", ";
    WriteNext(writers, has_rows ? 1 : 0, out);
  }
  out += has_rows ? "]}\n" : "}\n";
  return out;
}

std::string ResultsInJson(const api::ClassificationResult& result) {
  std::string out = R"({"results": [)";
  for (const api::Classifications& row : result.classifications()) {
    out += out.ends_with('[') ? "[" : ", [";
    for (const api::Class& each : row.classes()) {
      out += out.ends_with('[') ? "[" : ", [";
      AppendBytes(each.label(), false, out);
      AppendNumber(each.score(), out += ", ");
      out += ']';
    }
    out += ']';
  }
  return out + "]}\n";
}

std::string ResultsInJson(const api::RegressionResult& result) {
  std::string out = R"({"results": [)";
  for (const api::Regression& each : result.regressions())
    AppendNumber(each.value(), out += out.ends_with('[') ? "" : ", ");
  return out + "]}\n";
}

std::string ErrorInJson(std::string_view message) {
  return R"({"error": )" + StringInJson(message) + "}\n";
}

std::string MessageInJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json, options);
  if (!status.ok()) throw Error(TF_INTERNAL, status.ToString());
  return json;
}

std::string ExampleInJson(const Endpoint& endpoint) {
  if (!endpoint.example)
    throw Error(TF_NOT_FOUND, "the signature does not run on zeros, so there is no example");
  NamedTensors inputs;
  for (const TensorSpec& spec : endpoint.signature().inputs())
    inputs.emplace(spec.name, Tensor::Zeros(spec.dtype, endpoint.example->at(spec.name)));
  std::vector<TensorWriter> writers = WritersOf(inputs);
  std::string out = R"({"inputs": )";
  WriteNext(writers, 0, out);
  return out + "}";
}

}  // namespace anabranch::serve
