// A V1 file is one table. The empty key lists its tensors and their slices, and each slice's values
// are a message under its SliceKey.
#include "format/bytes/damage.h"
#include "format/checkpoint/formats.h"
#include "format/checkpoint/sorted_table.h"

namespace ab {
namespace {

class V1Checkpoint final : public Checkpoint {
 public:
  V1Checkpoint(const Path& pattern, const std::vector<Path>& paths) : Checkpoint(pattern) {
    for (const Path& path : paths) {
      tables_.emplace_back(path);
      Decoding(path.text(), [&] { AddLastTable(); });
    }
  }

 private:
  void AddLastTable() {
    const std::optional<std::string> header = tables_.back().Find("");
    const Parsed<schema::SavedTensorSlices> parsed(header.value_or(""));
    Require(parsed->has_meta(), "it does not list its tensors");
    CheckVersion(parsed->meta().versions(), tables_.back().path());
    for (const auto& tensor : parsed->meta().tensor()) {
      for (const auto& proto : tensor.slice()) {
        const TensorSlice slice = SliceFromProto(proto, FromProto(tensor.shape()));
        AddSlice(tensor.name(), FromProto(tensor.type()), slice);
        table_of_[SliceKey(tensor.name(), slice)] = tables_.size() - 1;
      }
    }
  }

  std::vector<Tensor> ReadPieces(std::span<const Piece> pieces) const override {
    std::vector<Tensor> tensors;
    tensors.reserve(pieces.size());
    for (const Piece& piece : pieces) {
      const std::string key = SliceKey(*piece.name, *piece.slice);
      const TableReader& table = tables_[table_of_.at(key)];
      tensors.push_back(Decoding(table.path(), [&] {
        const std::optional<std::string> bytes = table.Find(key);
        Require(bytes.has_value(), "it lacks the slice '{}' of '{}'", *piece.slice, *piece.name);
        return FromValueList(Parsed<schema::SavedTensorSlices>(*bytes)->data().data(),
                             piece.entry->dtype, piece.slice->shape());
      }));
    }
    return tensors;
  }

  std::vector<TableReader> tables_;
  std::map<std::string, size_t> table_of_;  // By SliceKey.
};

}  // namespace

std::unique_ptr<Checkpoint> OpenV1Checkpoint(const Path& pattern, const std::vector<Path>& paths) {
  return std::make_unique<V1Checkpoint>(pattern, paths);
}

void WriteV1Checkpoint(const Path& path, std::span<const NamedTensor> tensors) {
  CheckSavable(tensors);
  schema::SavedTensorSlices header;
  header.mutable_meta()->mutable_versions()->set_producer(kCheckpointVersion);
  std::map<std::string, schema::SavedTensorSlices::TensorMeta*> listed;
  std::map<std::string, std::string> table;
  for (const auto& [name, value, part] : tensors) {
    const TensorSlice slice = part ? *part : TensorSlice::Whole(value.shape());
    schema::SavedTensorSlices::TensorMeta*& meta = listed[name];
    if (meta == nullptr) {
      meta = header.mutable_meta()->add_tensor();
      meta->set_name(name);
      meta->set_type(ToProto(value.dtype()));
      ToProto(slice.whole, meta->mutable_shape());
    }
    SliceToProto(slice, meta->add_slice());

    schema::SavedTensorSlices stored;
    stored.mutable_data()->set_name(name);
    SliceToProto(slice, stored.mutable_data()->mutable_slice());
    ToValueList(value, stored.mutable_data()->mutable_data());
    table[SliceKey(name, slice)] = Serialize(stored);
  }
  table[""] = Serialize(header);
  CreateFolders(path.Parent());
  WriteTable(path, table);
}

}  // namespace ab
