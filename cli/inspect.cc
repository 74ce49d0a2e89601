#include <tensorflow/c/c_api_experimental.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <sstream>

#include "cli/commands.h"
#include "cli/graphviz.h"
#include "cli/inputs.h"
#include "cli/terminal.h"
#include "cli/usage.h"
#include "data/common/json.h"

namespace anabranch::cli {
namespace {

using Cells = std::vector<std::vector<std::string>>;

Json ToJson(const std::vector<TensorSpec>& specs, bool with_tensor) {
  Json list = Json::array();
  for (const TensorSpec& spec : specs) {
    Json& item = list.emplace_back();
    item["name"] = spec.name;
    item["dtype"] = AB_DataTypeName(spec.dtype);
    item["shape"] = spec.shape ? Json(*spec.shape) : Json();
    if (with_tensor) item["tensor"] = spec.tensor;
    if (spec.quantization)
      item["quantization"] = {{"scale", spec.quantization->scale},
                              {"zero_point", spec.quantization->zero_point}};
  }
  return list;
}

// Why the signature cannot run, or nothing.
std::string ProblemOf(const Signature& signature) {
  try {
    signature.Check();
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

void PrintTensors(std::string_view title, const std::vector<TensorSpec>& specs) {
  Cells table;
  int64_t elements = 0;
  for (const TensorSpec& spec : specs) {
    table.push_back({spec.name, ToString(spec)});
    elements += std::reduce(spec.shape->begin(), spec.shape->end(), int64_t{1}, std::multiplies());
  }
  fmt::print("{}: {}, with {} elements\n", title, specs.size(), elements);
  PrintTable(table, "<<", "  ");
}

std::string QuantizationOf(const TensorSpec& spec) {
  if (!spec.quantization) return "";
  return fmt::format("scale {}, zero point {}", static_cast<float>(spec.quantization->scale),
                     spec.quantization->zero_point);
}

void PrintModel(const Model& model, const std::vector<Signature>& signatures) {
  for (const Signature& signature : signatures) {
    fmt::print("signature {}\n", Printable(signature.name()));
    Cells table;
    for (const TensorSpec& s : signature.inputs())
      table.push_back({"input", s.name, ToString(s), s.tensor, QuantizationOf(s)});
    for (const TensorSpec& s : signature.outputs())
      table.push_back({"output", s.name, ToString(s), s.tensor, QuantizationOf(s)});
    PrintTable(table, "<<<<<", "  ");
    const std::string problem = ProblemOf(signature);
    fmt::print("{}\n", problem.empty() ? "" : "  cannot run: " + Printable(problem) + "\n");
  }
  if (model.has_recurrent_state())
    fmt::print("recurrent state: zero in each call, unless --keep-state keeps it\n\n");
  PrintTensors("variables", model.variables());
  std::string missing;
  for (const std::string& op : model.missing_ops()) missing += (missing.empty() ? "" : ", ") + op;
  fmt::print("\nmissing ops: {}\n", missing.empty() ? "none" : Printable(missing));
}

Json ToJson(const Model& model, const std::vector<Signature>& signatures) {
  Json json = {{"signatures", Json::array()}};
  for (const Signature& signature : signatures) {
    const std::string problem = ProblemOf(signature);
    json["signatures"].push_back({{"name", signature.name()},
                                  {"inputs", ToJson(signature.inputs(), true)},
                                  {"outputs", ToJson(signature.outputs(), true)},
                                  {"problem", problem.empty() ? Json() : Json(problem)}});
  }
  json["variables"] = ToJson(model.variables(), false);
  json["has_recurrent_state"] = model.has_recurrent_state();
  json["missing_ops"] = model.missing_ops();
  return json;
}

// What to open as a checkpoint, if the path is a prefix, an index or a V1 checkpoint's file.
std::optional<std::string> CheckpointAt(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (path.ends_with(".index")) return fs::path(path).replace_extension().string();
  if (fs::is_directory(path, ignored)) return std::nullopt;
  if (fs::exists(path + ".index", ignored)) return path;
  // A V1 checkpoint ends with the mark of its table.
  constexpr std::string_view kMark = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
  std::string end(kMark.size(), '\0');
  std::ifstream(path, std::ios::binary)
      .seekg(-std::ssize(kMark), std::ios::end)
      .read(end.data(), std::ssize(end));
  if (end == kMark) return path;
  return std::nullopt;
}

std::vector<TensorSpec> ReadCheckpoint(const std::string& path) {
  const detail::Owned<TF_CheckpointReader, TF_DeleteCheckpointReader> owned(
      detail::Call(TF_NewCheckpointReader, path.c_str()));
  TF_CheckpointReader* reader = owned.get();
  std::vector<TensorSpec> specs;
  for (int i = 0; i < TF_CheckpointReaderSize(reader); ++i) {
    const char* name = TF_CheckpointReaderGetVariable(reader, i);
    const int rank = TF_CheckpointReaderGetVariableNumDims(reader, name);
    Shape shape(rank);
    detail::Call(TF_CheckpointReaderGetVariableShape, reader, name, shape.data(), rank);
    specs.emplace_back(AB_TensorSpec{name, "", TF_CheckpointReaderGetVariableDataType(reader, name),
                                     rank, shape.data()});
  }
  return specs;
}

}  // namespace

void Inspect(const InspectArguments& arguments) {
  if (const std::optional<std::string> checkpoint = CheckpointAt(arguments.model.path)) {
    const std::vector<TensorSpec> tensors = ReadCheckpoint(*checkpoint);
    if (!arguments.json) return PrintTensors("tensors", tensors);
    return fmt::print("{}", Dump({{"tensors", ToJson(tensors, false)}}));
  }
  const Model model(arguments.model.path, arguments.model.options);
  const std::string& name = arguments.model.signature;
  if (arguments.plan) {
    const Signature signature = model.signature(name);
    std::istringstream text(signature.Explain(RandomInputs(signature, arguments.shapes, 1)));
    for (std::string line; std::getline(text, line);) fmt::print("{}\n", Printable(line));
    return;
  }
  if (!arguments.graph_file.empty()) {
    const Signature signature = model.signature(name);
    WriteDrawing(signature.Draw(RandomInputs(signature, arguments.shapes, 1)),
                 arguments.graph_file);
    return fmt::print("wrote {}\n", Printable(arguments.graph_file));
  }
  const std::vector<Signature> signatures =
      name.empty() ? model.signatures() : std::vector{model.signature(name)};
  if (arguments.json) return fmt::print("{}", Dump(ToJson(model, signatures)));
  PrintModel(model, signatures);
  const auto usual = std::ranges::find(signatures, "serving_default", &Signature::name);
  PrintUsage(arguments.model, usual == signatures.end() ? signatures.front() : *usual);
}

}  // namespace anabranch::cli
