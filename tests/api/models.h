// Small SavedModels, written as text.
#pragma once

#include <sys/auxv.h>

#include <cstdlib>
#include "api/helpers.h"

namespace anabranch {

inline std::string TypeAttr(const std::string& name, const std::string& type) {
  return "attr { key: '" + name + "' value { type: " + type + " } } ";
}

// Unlike Node, it has only the attributes that it is given.
inline std::string BareNode(const std::string& name, const std::string& op,
                            const std::vector<std::string>& inputs, const std::string& attrs) {
  std::string text = "node { name: '" + name + "' op: '" + op + "' ";
  for (const std::string& input : inputs) text += "input: '" + input + "' ";
  return text + attrs + " }\n";
}

inline std::string ShapeText(const Shape& shape) {
  std::string text;
  for (const int64_t size : shape) text += "dim { size: " + std::to_string(size) + " } ";
  return text;
}

// `values` is such as "float_val: 1". The last one fills the shape.
inline std::string ConstNode(const std::string& name, const std::string& type, const Shape& shape,
                             const std::string& values) {
  return BareNode(name, "Const", {},
                  TypeAttr("dtype", type) + "attr { key: 'value' value { tensor { dtype: " + type +
                      " tensor_shape { " + ShapeText(shape) + "} " + values + " } } }");
}

// Its signature is from the node x to the node y. Returns the folder.
inline std::string WriteSavedModel(const Folder& folder, const std::string& nodes,
                                   const std::string& more = "") {
  folder.Write("saved_model.pbtxt", "meta_graphs { meta_info_def { tags: 'serve' } graph_def { " +
                                        nodes + " } " + more +
                                        " signature_def { key: 'serving_default' value { "
                                        "inputs { key: 'x' value { name: 'x:0' } } "
                                        "outputs { key: 'y' value { name: 'y:0' } } } } }");
  return folder / "";
}

inline Tensor Filled(const Shape& shape, float value) {
  const Tensor tensor = Tensor::Zeros(TF_FLOAT, shape);
  std::fill_n(tensor.values<float>().data(), tensor.size(), value);
  return tensor;
}

inline Tensor Waves(const Shape& shape, double step = 1.7) {
  const Tensor tensor = Filled(shape, 0);
  for (double i = 0; float& x : tensor.values<float>()) x = static_cast<float>(std::sin(i += step));
  return tensor;
}

inline Tensor Diagonal(int64_t size, float value) {
  const Tensor matrix = Filled({size, size}, 0);
  for (int64_t i = 0; i < size; ++i) matrix.values<float>()[i * size + i] = value;
  return matrix;
}

// y = x w, where the trainable matrix w comes from a checkpoint.
inline std::string WriteLinearModel(const Folder& folder, const Tensor& w) {
  WriteCheckpoint(folder / "variables/variables", {{"w", w}});
  const std::string text = TypeAttr("T", "DT_STRING");
  const std::string floats = "attr { key: 'dtypes' value { list { type: DT_FLOAT } } }";
  return WriteSavedModel(
      folder,
      Node("x", "Placeholder") +
          Node("w", "VarHandleOp", {},
               "attr { key: 'shape' value { shape { " + ShapeText(w.shape()) + "} } }") +
          Node("read", "ReadVariableOp", {"w"}) + Node("y", "MatMul", {"x", "read"}) +
          BareNode("prefix", "Placeholder", {}, TypeAttr("dtype", "DT_STRING")) +
          ConstNode("names", "DT_STRING", {1}, "string_val: 'w'") +
          ConstNode("slices", "DT_STRING", {1}, "string_val: ''") +
          BareNode("stored", "RestoreV2", {"prefix", "names", "slices"}, floats) +
          Node("restore", "AssignVariableOp", {"w", "stored"}) +
          BareNode("write", "SaveV2", {"prefix", "names", "slices", "read"}, floats) +
          BareNode("save", "Identity", {"prefix", "^write"}, text),
      "saver_def { filename_tensor_name: 'prefix:0' save_tensor_name: 'save:0' "
      "restore_op_name: 'restore' } "
      "collection_def { key: 'trainable_variables' value { bytes_list { value: '\\n\\003w:0' } } "
      "}");
}

inline Tensor RunY(const Model& model, const Tensor& x) {
  return model.signature().Run({{"x", x}}).at("y");
}

// Whether a layer of floats gains from bytes here.
inline bool HasFastInt8() {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2")) return false;
  if (const char* cap = std::getenv("ANABRANCH_ISA")) return std::string_view(cap) == "avx2";
  return __builtin_cpu_supports("avx512vnni") || !__builtin_cpu_supports("avx512f");
#else
  return std::getenv("ANABRANCH_ISA") == nullptr && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#endif
}

}  // namespace anabranch
