// tensorflow/c/c_api_experimental.h: reading a checkpoint.
#include <algorithm>

#include "capi/common/values.h"
#include "format/checkpoint/checkpoint.h"
#include "tensorflow/c/c_api_experimental.h"

using namespace ab;
using namespace ab::capi;

struct TF_CheckpointReader {
  std::unique_ptr<Checkpoint> checkpoint;
  std::vector<const char*> names;
};

namespace {

const Checkpoint::Entry& EntryOf(const TF_CheckpointReader* reader, const char* name) {
  return NotNull(reader, "the reader").checkpoint->entry(std::string(Text(name)));
}

}  // namespace

TF_CheckpointReader* TF_NewCheckpointReader(const char* path, TF_Status* status) {
  return Guard(status, [&] {
    auto reader = std::make_unique<TF_CheckpointReader>();
    reader->checkpoint = Checkpoint::Open(Path::OfHost(std::string(Text(path))));
    for (const auto& [name, entry] : reader->checkpoint->entries())
      reader->names.push_back(name.c_str());
    return reader.release();
  });
}

void TF_DeleteCheckpointReader(TF_CheckpointReader* reader) { delete reader; }

int TF_CheckpointReaderSize(TF_CheckpointReader* reader) {
  return static_cast<int>(reader->names.size());
}

const char* TF_CheckpointReaderGetVariable(TF_CheckpointReader* reader, int index) {
  return index >= 0 && index < std::ssize(reader->names) ? reader->names[index] : nullptr;
}

int TF_CheckpointReaderHasTensor(TF_CheckpointReader* reader, const char* name) {
  return Guard(nullptr, [&] {
    return static_cast<int>(reader->checkpoint->entries().count(std::string(Text(name))));
  });
}

TF_DataType TF_CheckpointReaderGetVariableDataType(TF_CheckpointReader* reader, const char* name) {
  return Guard(nullptr, [&] { return ToC(EntryOf(reader, name).dtype); });
}

int TF_CheckpointReaderGetVariableNumDims(TF_CheckpointReader* reader, const char* name) {
  return Guard(
      nullptr, [&] { return EntryOf(reader, name).shape.rank(); }, -1);
}

void TF_CheckpointReaderGetVariableShape(TF_CheckpointReader* reader, const char* name,
                                         int64_t* dims, int num_dims, TF_Status* status) {
  Guard(status, [&] {
    const Shape& shape = EntryOf(reader, name).shape;
    Require(num_dims == shape.rank(), "'{}' has rank {}, not {}", Text(name), shape.rank(),
            num_dims);
    std::ranges::copy(shape, Items(dims, num_dims).begin());
  });
}

TF_Tensor* TF_CheckpointReaderGetTensor(TF_CheckpointReader* reader, const char* name,
                                        TF_Status* status) {
  return Guard(status, [&] {
    return Wrap(NotNull(reader, "the reader").checkpoint->Read(std::string(Text(name))));
  });
}
