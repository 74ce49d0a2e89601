// NumPy's .npy and .npz.
#include <minizip/unzip.h>

#include <algorithm>
#include <cstring>
#include <regex>

#include "data/read/fitting.h"

namespace anabranch::data {
namespace {

Tensor ParseNpy(std::string_view bytes, const std::string& name) {
  return Tensor(detail::Call(AB_ParseNpy, bytes.data(), bytes.size(), name.c_str()));
}

// Little-endian. What lies past the end reads as zero.
uint64_t NumberAt(std::string_view bytes, uint64_t at, size_t size) {
  uint64_t number = 0;
  if (at <= bytes.size()) bytes.substr(at, size).copy(reinterpret_cast<char*>(&number), size);
  return number;
}

class Arrays final : public Source {
 public:
  explicit Arrays(NamedTensors tensors) : tensors_(std::move(tensors)) {}

  std::optional<Batch> Next(int64_t most) override {
    if (is_over_) return std::nullopt;
    const bool has_rows = std::ranges::any_of(
        tensors_, [](const auto& entry) { return !entry.second.shape().empty(); });
    is_over_ = most == INT64_MAX || !has_rows;
    if (is_over_) return Batch{tensors_};
    rows_ = CountRows(tensors_);
    const int64_t begin = std::exchange(done_, done_ + std::min(most, rows_ - done_));
    is_over_ = done_ == rows_;
    return Batch{SliceRows(tensors_, begin, done_)};
  }

  double progress() const override {
    return static_cast<double>(done_) / static_cast<double>(std::max<int64_t>(rows_, 1));
  }
  bool is_arrays() const override { return true; }

 private:
  NamedTensors tensors_;
  int64_t rows_ = 0;
  int64_t done_ = 0;
  bool is_over_ = false;
};

// Rows that follow each other in the file are read a batch at a time, as a file of just those.
class NpyFile final : public Source {
 public:
  NpyFile(ByteStream bytes, TensorSpec input) : bytes_(std::move(bytes)), input_(std::move(input)) {
    const std::string start(bytes_.Peek(256));
    static const std::regex form(
        R"(\{'descr': '.([a-zA-Z])(\d{1,6})', 'fortran_order': False, 'shape': \((\d{1,15}),((?: \d{1,9},?)*)\), \})");
    std::smatch match;
    if (NumberAt(start, 6, 1) != 1 || !std::regex_search(start, match, form) || !input_.shape)
      return;
    double row_bytes = std::stod(match[2]) * (match[1] == "U" ? 4 : 1);
    std::istringstream sizes(match[4]);
    size_t rank = 1;
    for (std::string size; std::getline(sizes, size, ','); ++rank) row_bytes *= std::stod(size);
    if (rank != input_.shape->size() || row_bytes > 0x1p30) return;
    row_bytes_ = static_cast<int64_t>(row_bytes);
    rows_ = std::stoll(match[3]);
    header_size_ = 10 + NumberAt(start, 8, 2);
    count_at_ = match.position(3);
    count_width_ = match.length(3);
  }

  std::optional<Batch> Next(int64_t most) override {
    if (!whole_ && done_ == 0 && (rows_ <= most || header_size_ < count_at_ + count_width_))
      whole_.emplace(NamedTensors{{input_.name, FitArray(ParseNpy(bytes_.ReadAll(), bytes_.path()),
                                                         input_, bytes_.path())}});
    if (whole_) return whole_->Next(most);
    if (done_ == 0) header_ = bytes_.Read(header_size_);
    const int64_t rows = std::min(most, rows_ - done_);
    if (rows == 0) return std::nullopt;
    done_ += rows;
    header_.replace(count_at_, count_width_, fmt::format("{:>{}}", rows, count_width_));
    return Batch{
        {{input_.name, FitArray(ParseNpy(header_ + bytes_.Read(rows * row_bytes_), bytes_.path()),
                                input_, bytes_.path())}}};
  }

  double progress() const override { return whole_ ? whole_->progress() : bytes_.progress(); }
  bool is_arrays() const override { return true; }

 private:
  ByteStream bytes_;
  TensorSpec input_;
  std::optional<Arrays> whole_;
  std::string header_;
  size_t header_size_ = 0;
  size_t count_at_ = 0;
  size_t count_width_ = 0;
  int64_t row_bytes_ = 0;
  int64_t rows_ = 0;
  int64_t done_ = 0;
};

// A zip archive's arrays. It is held in memory, as it may come from a pipe.
class NpzArchive {
 public:
  explicit NpzArchive(ByteStream& stream) : path_(stream.path()), bytes_(stream.ReadAll()) {
    zlib_filefunc64_def in_memory;
    fill_fopen64_filefunc(&in_memory);
    in_memory.zopen64_file = [](void*, const void* bytes, int) -> void* {
      auto* text = static_cast<std::string*>(const_cast<void*>(bytes));
      return fmemopen(text->data(), text->size(), "rb");
    };
    zip_.reset(unzOpen2_64(&bytes_, &in_memory));
    Check(zip_ != nullptr);
    int status = unzGoToFirstFile(zip_.get());
    for (; status == UNZ_OK; status = unzGoToNextFile(zip_.get())) {
      char name[1024] = {};
      unzGetCurrentFileInfo64(zip_.get(), nullptr, name, sizeof name - 1, nullptr, 0, nullptr, 0);
      if (!std::string_view(name).ends_with(".npy")) continue;
      names.emplace_back(name, std::strlen(name) - 4);
      unzGetFilePos64(zip_.get(), &places_.emplace_back());
    }
    Check(status == UNZ_END_OF_LIST_OF_FILE);
  }

  std::string Read(size_t index) {
    Check(unzGoToFilePos64(zip_.get(), &places_[index]) == UNZ_OK &&
          unzOpenCurrentFile(zip_.get()) == UNZ_OK);
    std::string data;
    std::vector<char> chunk(1 << 16);
    int count = 0;
    while ((count = unzReadCurrentFile(zip_.get(), chunk.data(), chunk.size())) > 0)
      data.append(chunk.data(), count);
    // Closing checks the checksum, if all was read.
    Check(count == 0 && unzeof(zip_.get()) == 1 && unzCloseCurrentFile(zip_.get()) == UNZ_OK);
    return data;
  }

  std::vector<std::string> names;

 private:
  void Check(bool is_sound) const {
    if (!is_sound)
      throw BadInput("{} is damaged or cut short. Write it again with numpy.savez.", path_);
  }

  std::string path_;
  std::string bytes_;
  std::unique_ptr<void, int (*)(unzFile)> zip_{nullptr, unzClose};
  std::vector<unz64_file_pos> places_;
};

}  // namespace

SourcePtr OpenNpy(ByteStream bytes, const TensorSpec& input) {
  return std::make_unique<NpyFile>(std::move(bytes), input);
}

SourcePtr OpenNpz(ByteStream bytes, const Specs& inputs) {
  NpzArchive zip(bytes);
  const std::vector<std::vector<size_t>> named = ColumnsNamedLike(inputs, zip.names);
  NamedTensors tensors;
  const auto add = [&](const TensorSpec& input, size_t index) {
    const std::string where = fmt::format("'{}' of {}", zip.names[index], bytes.path());
    tensors.emplace(input.name, FitArray(ParseNpy(zip.Read(index), bytes.path()), input, where));
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (named[i].size() == 1) add(inputs[i], named[i].front());
  }
  if (tensors.empty() && inputs.size() == 1) {
    // Of "x" and "y", one is the labels and the other the input.
    const auto is_label = [](const std::string& name) {
      return name == "y" || name == "label" || name == "labels";
    };
    const auto suits = [&](const std::string& name) {
      return zip.names.size() == 1 || is_label(name) == (inputs[0].name == "label");
    };
    if (std::ranges::count_if(zip.names, suits) == 1)
      add(inputs[0], std::ranges::find_if(zip.names, suits) - zip.names.begin());
  }
  if (tensors.empty())
    throw BadInput("no array in {} is named after an input. The inputs are: {}.", bytes.path(),
                   NamesOf(inputs));
  return std::make_unique<Arrays>(std::move(tensors));
}

}  // namespace anabranch::data
