#include "lite/layout.h"

#include <algorithm>
#include <cstring>

#include "lite/reporter.h"
#include "tflite/schema_generated.h"

namespace anabranch::lite {
namespace {

namespace fb = ab::tflite::fb;

void RequireWhole(bool condition) {
  if (!condition) Refuse("the model is not a whole TFLite file. Copy it or convert it again.");
}

template <class T>
auto At(const flatbuffers::Vector<T>* list, int64_t index) {
  RequireWhole(list != nullptr && index >= 0 && index < list->size());
  return list->Get(index);
}

// Writers do not always align a list of wide numbers.
template <class To, class T>
std::vector<To> ListOf(const flatbuffers::Vector<T>* list) {
  std::vector<T> items(list == nullptr ? 0 : list->size());
  if (!items.empty()) std::memcpy(items.data(), list->Data(), items.size() * sizeof(T));
  return {items.begin(), items.end()};
}

TfLiteType TypeOf(fb::TensorType stored) {
  constexpr TfLiteType kTypes[] = {
      kTfLiteFloat32, kTfLiteFloat16,    kTfLiteInt32,  kTfLiteUInt8,     kTfLiteInt64,
      kTfLiteString,  kTfLiteBool,       kTfLiteInt16,  kTfLiteComplex64, kTfLiteInt8,
      kTfLiteFloat64, kTfLiteComplex128, kTfLiteUInt64, kTfLiteResource,  kTfLiteVariant,
      kTfLiteUInt32,  kTfLiteUInt16,     kTfLiteInt4,   kTfLiteBFloat16};
  const auto index = static_cast<uint8_t>(stored);
  return index < std::size(kTypes) ? kTypes[index] : kTfLiteNoType;
}

PortLayout PortOf(const fb::Tensor& tensor) {
  PortLayout port{flatbuffers::GetString(tensor.name()), TypeOf(tensor.type()),
                  ListOf<int>(tensor.shape()), ListOf<int>(tensor.shape_signature())};
  if (const fb::Quantization* quantization = tensor.quantization()) {
    port.scales = ListOf<float>(quantization->scale());
    port.zero_points = ListOf<int>(quantization->zero_point());
    port.zero_points.resize(port.scales.size());
    port.quantized_axis = quantization->axis();
  }
  return port;
}

SubgraphLayout SubgraphOf(const fb::Subgraph& subgraph) {
  SubgraphLayout layout{ListOf<int>(subgraph.inputs()), ListOf<int>(subgraph.outputs())};
  for (const std::vector<int>* indices : {&layout.inputs, &layout.outputs}) {
    for (const int index : *indices) {
      if (!layout.ports.contains(index))
        layout.ports.emplace(index, PortOf(*At(subgraph.tensors(), index)));
    }
  }
  return layout;
}

NamedIndices Named(const flatbuffers::Vector<flatbuffers::Offset<fb::NamedTensor>>* tensors,
                   const SubgraphLayout& subgraph) {
  NamedIndices named;
  if (tensors == nullptr) return named;
  for (const fb::NamedTensor* tensor : *tensors) {
    const auto index = static_cast<int>(tensor->index());
    RequireWhole(subgraph.ports.contains(index));
    named[flatbuffers::GetString(tensor->name())] = index;
  }
  return named;
}

NamedIndices Named(const std::vector<int>& indices, const SubgraphLayout& subgraph) {
  NamedIndices named;
  for (const int index : indices) named[subgraph.ports.at(index).name] = index;
  return named;
}

}  // namespace

Layout::Layout(std::string_view bytes) {
  constexpr int kMostDepth = 16;
  const size_t size = std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  // Tables may be shared, so bounding their count by the size bounds the work.
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), size, kMostDepth,
                                 size / 4);
  RequireWhole(fb::VerifyModelBuffer(verifier));
  const fb::Model& model = *fb::GetModel(bytes.data());
  const auto subgraph_at = [&](int index) -> const SubgraphLayout& {
    if (!subgraphs.contains(index))
      subgraphs.emplace(index, SubgraphOf(*At(model.subgraphs(), index)));
    return subgraphs.at(index);
  };
  const SubgraphLayout& first = subgraph_at(0);
  main = {"", 0, Named(first.inputs, first), Named(first.outputs, first)};
  if (model.signatures() == nullptr) return;
  for (const fb::Signature* signature : *model.signatures()) {
    const auto index = static_cast<int>(signature->subgraph());
    const SubgraphLayout& subgraph = subgraph_at(index);
    signatures.push_back({flatbuffers::GetString(signature->key()), index,
                          Named(signature->inputs(), subgraph),
                          Named(signature->outputs(), subgraph)});
  }
  const auto own = std::ranges::find(signatures, 0, &SignatureLayout::subgraph);
  if (own != signatures.end()) main = *own;
}

}  // namespace anabranch::lite
