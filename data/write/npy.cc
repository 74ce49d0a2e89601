// One .npy file for each output.
#include <algorithm>
#include <deque>
#include <filesystem>
#include <set>

#include "data/write/sink.h"

namespace anabranch::data {
namespace {

// Numbers go to the file as they come, under a header that is written again at the end. Strings
// wait, as the longest decides their width.
class NpyWriter {
 public:
  explicit NpyWriter(std::string path) : path_(std::move(path)) {}

  void Add(const Result& output) {
    if (growth_.has_begun() && !output.has_rows) return;
    growth_.Add(output);
    const Tensor value =
        output.value.dtype() == TF_BFLOAT16 ? Converted(output.value, TF_FLOAT) : output.value;
    dtype_ = value.dtype();
    if (Kind() == '\0' || !output.has_rows) return waiting_.push_back(value);
    if (!file_) file_.emplace(path_).Write(Header());
    file_->Write({reinterpret_cast<const char*>(value.bytes().data()), value.bytes().size()});
  }

  Written Finish() {
    if (file_) {
      file_->Rewind();
      file_->Write(Header());
      file_->Commit();
    } else {
      WriteNpy(path_, Concatenate(waiting_));
    }
    return {path_, AB_DataTypeName(dtype_) + ToString(growth_.shape())};
  }

 private:
  char Kind() const {
    const std::string_view name = AB_DataTypeName(dtype_);
    if (IsFloating(dtype_)) return 'f';
    return name.starts_with("int") || name.starts_with("uint") || name.starts_with("complex") ||
                   name == "bool"
               ? name.front()
               : '\0';
  }

  // Of one length whatever the count of rows.
  std::string Header() const {
    std::string text = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({},",
                                   Kind(), TF_DataTypeSize(dtype_), growth_.shape()[0]);
    const size_t spare = 20 - std::to_string(growth_.shape()[0]).size();
    for (const int64_t size : std::span(growth_.shape()).subspan(1))
      text += fmt::format(" {},", size);
    text += "), }";
    const size_t length = (text.size() + spare + 10 + 64) / 64 * 64 - 10;
    text.resize(length - 1, ' ');
    return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(length & 0xff) +
           static_cast<char>(length >> 8) + text + '\n';
  }

  std::string path_;
  TF_DataType dtype_ = TF_FLOAT;
  Growth growth_;
  std::optional<OutputFile> file_;
  std::vector<Tensor> waiting_;
};

class NpyFiles final : public Sink {
 public:
  NpyFiles(const std::string& folder, Notes notes) : folder_(folder), notes_(std::move(notes)) {}

  void Add(const Results& results) override {
    for (size_t i = 0; i < results.outputs.size(); ++i) {
      if (i == writers_.size()) writers_.emplace_back(PathOf(FileName(results.outputs[i].name)));
      writers_[i].Add(results.outputs[i]);
    }
    const Sidecar& sidecar = results.sidecar;
    if (!sidecar.files.empty() && !files_) files_.emplace(PathOf("files.txt"));
    for (const std::string& file : sidecar.files)
      files_->Write((file.find_first_of("\r\n") == std::string::npos ? file : Printable(file)) +
                    "\n");
    if (!sidecar.kept.empty() && !kept_) kept_ = CsvSink(PathOf("kept.csv"), notes_);
    if (kept_) kept_->Add({results.rows, {}, {sidecar.kept}});
  }

  std::vector<Written> Finish() override {
    std::vector<Written> written;
    for (NpyWriter& writer : writers_) written.push_back(writer.Finish());
    if (files_) {
      files_->Commit();
      written.push_back({files_->path(), "the file of each row"});
    }
    if (kept_) written.push_back(kept_->Finish().front());
    return written;
  }

 private:
  std::string FileName(const std::string& output) {
    std::string file = FileStem(output) + ".npy";
    for (int i = 2; !taken_.insert(file).second; ++i)
      file = fmt::format("{}_{}.npy", FileStem(output), i);
    return file;
  }

  std::string PathOf(const std::string& name) const { return (folder_ / name).string(); }

  std::filesystem::path folder_;
  Notes notes_;
  std::set<std::string> taken_;
  std::deque<NpyWriter> writers_;
  std::optional<OutputFile> files_;
  SinkPtr kept_;
};

}  // namespace

SinkPtr NpySink(const std::string& folder, const Notes& notes) {
  return std::make_unique<NpyFiles>(folder, notes);
}

}  // namespace anabranch::data
