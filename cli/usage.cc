#include "cli/usage.h"

#include <algorithm>

#include "data/write/sink.h"

namespace anabranch::cli {
namespace {

std::string ShellWord(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-./=:").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return text;
  std::string word = "'";
  for (const char c : Printable(text)) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + "'";
}

std::string CString(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char c : text)
    literal += c < ' ' || c > '~' || c == '"' || c == '\\' || c == '?'
                   ? fmt::format("\\{:03o}", c)
                   : std::string(1, static_cast<char>(c));
  return literal + "\"";
}

std::string CNames(const Specs& specs) {
  std::string names;
  for (const TensorSpec& spec : specs) names += CString(spec.name) + ", ";
  return "{" + names + "NULL}";
}

std::string NewTensorInC(const TensorSpec& input) {
  std::string type = std::string("TF_") + AB_DataTypeName(input.dtype);
  std::ranges::transform(type, type.begin(), [](unsigned char c) { return std::toupper(c); });
  const Shape shape = input.shape.value_or(Shape{1});
  std::string dims;
  for (const int64_t size : shape)
    dims += fmt::format("{}{}", dims.empty() ? "" : ", ", size < 0 ? 1 : size);
  return fmt::format("TFE_AllocateHostTensor(NULL, {}, {}, {}, status)", type,
                     shape.empty() ? "NULL" : "(int64_t[]){" + dims + "}", shape.size());
}

}  // namespace

void PrintUsage(const ModelArguments& model, const Signature& signature) {
  std::string command = "anabranch run " + ShellWord(model.path);
  for (const std::string& tag : model.options.tags) command += " --tag " + ShellWord(tag);
  for (const std::string& fetch : model.options.outputs) command += " --fetch " + ShellWord(fetch);
  for (const std::string& feed : model.options.inputs) command += " --feed " + ShellWord(feed);
  if (signature.name() != "serving_default")
    command += " --signature " + ShellWord(signature.name());
  std::string tensors;
  for (const TensorSpec& input : signature.inputs()) {
    command += " --input " + ShellWord(input.name + "=" + FileStem(input.name) +
                                       (input.dtype == TF_STRING ? ".txt" : ".npy"));
    tensors += fmt::format("      {},\n", NewTensorInC(input));
  }
  std::string options;
  for (const std::string& tag : model.options.tags)
    options += fmt::format("    AB_ModelOptionsAddTag(options, {});\n", CString(tag));
  for (const std::string& fetch : model.options.outputs)
    options += fmt::format("    AB_ModelOptionsAddOutput(options, {});\n", CString(fetch));
  for (const std::string& feed : model.options.inputs)
    options += fmt::format("    AB_ModelOptionsAddInput(options, {});\n", CString(feed));
  fmt::print(R"(
To run it:

  {0} --output results

Or in C, with -ltensorflow:

  #include <anabranch/c_api.h>
  #include <stdio.h>
  #include <tensorflow/c/eager/c_api_experimental.h>

  int main(void) {{
    TF_Status* status = TF_NewStatus();
    AB_ModelOptions* options = AB_NewModelOptions();
{8}    AB_Model* model = AB_LoadModel({1}, options, status);
    if (!model) return puts(TF_Message(status)), 1;
    const AB_Signature* signature = AB_ModelFindSignature(model, {2}, status);
    const char* input_names[] = {3};
    TF_Tensor* inputs[] = {{  // Fill each through TF_TensorData.
{4}      NULL}};
    const char* output_names[] = {5};
    TF_Tensor* outputs[{7} + 1];
    AB_SignatureRun(signature, input_names, inputs, {6}, output_names, outputs, {7}, NULL, status);
    if (TF_GetCode(status) != TF_OK) return puts(TF_Message(status)), 1;
  }}
)",
             command, CString(model.path), CString(signature.name()), CNames(signature.inputs()),
             tensors, CNames(signature.outputs()), signature.inputs().size(),
             signature.outputs().size(), options);
}

}  // namespace anabranch::cli
