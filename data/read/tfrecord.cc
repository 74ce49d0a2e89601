// TFRecord. A single string input takes the records as they are. Otherwise they are tf.Examples,
// whose features are named after the inputs.
#include <algorithm>
#include <bit>
#include <cstring>

#include "data/read/fitting.h"

namespace anabranch::data {
namespace {

uint32_t MaskedCrc32c(std::string_view bytes) {
  return std::rotr(AB_Crc32c(bytes.data(), bytes.size()), 15) + 0xa282ead8;
}

class TfRecords final : public RowSource {
 public:
  TfRecords(ByteStream bytes, Specs inputs)
      : bytes_(std::move(bytes)), inputs_(std::move(inputs)) {}

  double progress() const override { return bytes_.progress(); }
  bool is_unbatched() const override { return std::ranges::any_of(inputs_, IsUnbatched); }

 private:
  std::string ReadChecked(uint64_t size) {
    const std::string bytes = bytes_.Read(size);
    const std::string checksum = bytes_.Read(sizeof(uint32_t));
    const uint32_t wanted = MaskedCrc32c(bytes);
    if (checksum != std::string_view(reinterpret_cast<const char*>(&wanted), sizeof(wanted)))
      throw BadInput("it is damaged or cut short");
    return bytes;
  }

  static Tensor Feature(const std::string& example, const TensorSpec& input) {
    const TF_DataType stored = input.dtype == TF_STRING  ? TF_STRING
                               : IsFloating(input.dtype) ? TF_FLOAT
                                                         : TF_INT64;
    Op parse(HelperContext(), "ParseSingleExample");
    const void* const keys[] = {input.name.data()};
    const size_t lengths[] = {input.name.size()};
    TFE_OpSetAttrStringList(parse.get(), "sparse_keys", keys, lengths, 1);
    TFE_OpSetAttrTypeList(parse.get(), "sparse_types", &stored, 1);
    TFE_OpSetAttrStringList(parse.get(), "dense_keys", nullptr, nullptr, 0);
    detail::Call(TFE_OpSetAttrShapeList, parse.get(), "dense_shapes", nullptr, nullptr, 0);
    const Tensor values = parse.Input(Tensor::Scalar(example))
                              .InputList({})
                              .Attr("num_sparse", 1)
                              .RunAll(3)[1]
                              .Resolve();
    if (values.size() == 0) throw BadInput("it has no feature '{}'", input.name);
    const std::optional<Shape> row = RowShapeFor(input, values.size());
    if (!row)
      throw BadInput("the {} values of '{}' do not make a row of {}", values.size(), input.name,
                     ToString(input));
    return Reshaped(FitArray(Reshaped(values, WithRows(1, *row)), input, "the feature"),
                    WithRows(1, *row));
  }

  std::optional<Batch> NextRow() override try {
    if (bytes_.Peek(1).empty()) return std::nullopt;
    ++number_;
    uint64_t size = 0;
    std::memcpy(&size, ReadChecked(sizeof(size)).data(), sizeof(size));
    const std::string record = ReadChecked(size);
    const std::optional<Shape> row = RowShapeFor(inputs_[0], 1);
    if (inputs_.size() == 1 && inputs_[0].dtype == TF_STRING && row)
      return Batch{{{inputs_[0].name, Tensor::Of<std::string>(WithRows(1, *row), {record})}}};
    Batch batch;
    for (const TensorSpec& input : inputs_)
      batch.tensors.emplace(input.name, Feature(record, input));
    return batch;
  } catch (const Error& error) {
    throw BadInput("{}, record {}: {}", bytes_.path(), number_, error.what());
  }

  ByteStream bytes_;
  Specs inputs_;
  int64_t number_ = 0;
};

}  // namespace

SourcePtr OpenRecords(ByteStream bytes, const Specs& inputs) {
  return std::make_unique<TfRecords>(std::move(bytes), inputs);
}

}  // namespace anabranch::data
