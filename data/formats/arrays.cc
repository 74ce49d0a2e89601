// NumPy's .npy and .npz.
#include <minizip/unzip.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <regex>

#include "data/formats/formats.h"
#include "data/formats/open.h"
#include "data/read/columns.h"
#include "data/read/fitting.h"
#include "data/read/quantizer.h"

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

Sidecar RowsOf(const std::string& name, int64_t begin, int64_t end) {
  Sidecar sidecar{.origin = name + ", row", .places = std::vector<int64_t>(end - begin)};
  std::iota(sidecar.places.begin(), sidecar.places.end(), begin + 1);
  return sidecar;
}

Tensor Fitted(const Tensor& array, const TensorSpec& input, Quantizer& quantizer,
              const SourceOptions& options, const std::string& where) {
  const Tensor numbers = quantizer.Fit(array, IsFloating(array.dtype()));
  if (!options.may_resize || FitShape(array.shape(), input) ||
      input.shape->size() != array.shape().size())
    return FitArray(numbers, input, where);
  options.notes.Say(fmt::format("the input '{}' is {}, and is resized to fit {}", input.name,
                                ToString(input), where));
  return FitType(numbers, input, where);
}

class Arrays final : public Source {
 public:
  Arrays(NamedTensors tensors, std::string name)
      : tensors_(std::move(tensors)), name_(std::move(name)) {}

  std::optional<Batch> Next(int64_t most) override {
    if (is_over_) return std::nullopt;
    const bool has_rows = std::ranges::any_of(
        tensors_, [](const auto& entry) { return !entry.second.shape().empty(); });
    is_over_ = most == kAllRows || !has_rows;
    if (is_over_) return Batch{tensors_};
    rows_ = CountRows(tensors_);
    const int64_t begin = std::exchange(done_, done_ + std::min(most, rows_ - done_));
    is_over_ = done_ == rows_;
    return Batch{SliceRows(tensors_, begin, done_), RowsOf(name_, begin, done_)};
  }

  double progress() const override {
    return static_cast<double>(done_) / static_cast<double>(std::max<int64_t>(rows_, 1));
  }
  bool is_arrays() const override { return true; }

 private:
  NamedTensors tensors_;
  std::string name_;
  int64_t rows_ = 0;
  int64_t done_ = 0;
  bool is_over_ = false;
};

// Rows that follow each other in the file are read a batch at a time, as a file of just those.
class NpyFile final : public Source {
 public:
  NpyFile(ByteStream bytes, const TensorSpec& input, const SourceOptions& options)
      : bytes_(std::move(bytes)), input_(input), options_(options), quantizer_(input, options) {
    const std::string start(bytes_.Peek(256));
    static const std::regex form(
        R"(\{'descr': '.([a-zA-Z])(\d{1,6})', 'fortran_order': False, 'shape': \((\d{1,15}),((?: \d{1,9},?)*)\), \})");
    std::smatch match;
    if (NumberAt(start, 6, 1) != 1 || !std::regex_search(start, match, form)) return;
    double row_bytes = std::stod(match[2]) * (match[1] == "U" ? 4 : 1);
    Shape shape = {std::stoll(match[3])};
    std::istringstream sizes(match[4]);
    for (std::string size; std::getline(sizes, size, ',');)
      row_bytes *= static_cast<double>(std::max<int64_t>(1, shape.emplace_back(std::stoll(size))));
    if (row_bytes < 1 || row_bytes > 0x1p30 || row_bytes * static_cast<double>(shape[0]) > 0x1p60)
      return;
    const std::optional<Shape> fitted = FitShape(shape, input_);
    if (!fitted || fitted->empty() || fitted->front() != shape[0] || CountElements(shape) == 0)
      return;
    row_ = WithoutRows(*fitted);
    row_bytes_ = static_cast<int64_t>(row_bytes);
    rows_ = shape[0];
    header_size_ = 10 + NumberAt(start, 8, 2);
    count_at_ = match.position(3);
    count_width_ = match.length(3);
  }

  std::optional<Batch> Next(int64_t most) override {
    const std::string& path = bytes_.path();
    if (!whole_ && done_ == 0 && (rows_ <= most || header_size_ < count_at_ + count_width_)) {
      const Tensor array = ParseNpy(bytes_.ReadAll(), path);
      whole_.emplace(NamedTensors{{input_.name, Fitted(array, input_, quantizer_, options_, path)}},
                     path);
    }
    if (whole_) return whole_->Next(most);
    if (done_ == 0) header_ = bytes_.Read(header_size_);
    const int64_t rows = std::min(most, rows_ - done_);
    if (rows == 0) return std::nullopt;
    done_ += rows;
    header_.replace(count_at_, count_width_, fmt::format("{:>{}}", rows, count_width_));
    const Tensor part = ParseNpy(header_ + bytes_.Read(rows * row_bytes_), path);
    return Batch{{{input_.name, Fitted(Reshaped(part, WithRows(rows, row_)), input_, quantizer_,
                                       options_, path)}},
                 RowsOf(path, done_ - rows, done_)};
  }

  double progress() const override { return whole_ ? whole_->progress() : bytes_.progress(); }
  bool is_arrays() const override { return true; }

 private:
  ByteStream bytes_;
  TensorSpec input_;
  SourceOptions options_;
  Quantizer quantizer_;
  Shape row_;
  std::optional<Arrays> whole_;
  std::string header_;
  size_t header_size_ = 0;
  size_t count_at_ = 0;
  size_t count_width_ = 0;
  int64_t row_bytes_ = 0;
  int64_t rows_ = 0;
  int64_t done_ = 0;
};

// Bytes in memory, as the file that minizip reads.
struct Cursor {
  std::string_view bytes;
  uint64_t at = 0;

  static Cursor& Of(void* stream) { return *static_cast<Cursor*>(stream); }

  static zlib_filefunc64_def Functions() {
    zlib_filefunc64_def functions{};
    functions.zopen64_file = [](void*, const void* self, int) { return const_cast<void*>(self); };
    functions.zread_file = [](void*, void* self, void* to, auto size) {
      size = Of(self).bytes.copy(static_cast<char*>(to), size, Of(self).at);
      Of(self).at += size;
      return size;
    };
    functions.ztell64_file = [](void*, void* self) -> ZPOS64_T { return Of(self).at; };
    functions.zseek64_file = [](void*, void* self, ZPOS64_T offset, int origin) {
      if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += Of(self).at;
      if (origin == ZLIB_FILEFUNC_SEEK_END) offset += Of(self).bytes.size();
      if (offset > Of(self).bytes.size()) return -1L;
      Of(self).at = offset;
      return 0L;
    };
    functions.zclose_file = functions.zerror_file = [](void*, void*) { return 0; };
    return functions;
  }
};

// A zip archive's arrays. It is held in memory, as it may come from a pipe.
class NpzArchive {
 public:
  explicit NpzArchive(ByteStream& stream) : path_(stream.path()), bytes_(stream.ReadAll()) {
    zlib_filefunc64_def in_memory = Cursor::Functions();
    zip_.reset(unzOpen2_64(&cursor_, &in_memory));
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
  Cursor cursor_{bytes_};
  std::unique_ptr<void, int (*)(unzFile)> zip_{nullptr, unzClose};
  std::vector<unz64_file_pos> places_;
};

}  // namespace

SourcePtr OpenArrays(NamedTensors tensors, const std::string& name) {
  return std::make_unique<Arrays>(std::move(tensors), name);
}

SourcePtr OpenNpy(ByteStream bytes, const TensorSpec& input, const SourceOptions& options) {
  return std::make_unique<NpyFile>(std::move(bytes), input, options);
}

SourcePtr OpenNpz(ByteStream bytes, const Specs& inputs, const SourceOptions& options) {
  NpzArchive zip(bytes);
  const std::vector<Columns> named = NamedColumns(inputs, zip.names, options);
  std::vector<std::string> unused = zip.names;
  NamedTensors tensors;
  const auto add = [&](const TensorSpec& input, size_t index) {
    const std::string where = fmt::format("'{}' of {}", zip.names[index], bytes.path());
    Quantizer quantizer(input, options);
    tensors.emplace(input.name, Fitted(ParseNpy(zip.Read(index), bytes.path()), input, quantizer,
                                       options, where));
    std::erase(unused, zip.names[index]);
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (named[i].size() == 1) add(inputs[i], named[i].front());
  }
  if (tensors.empty() && inputs.size() == 1 && !options.columns.contains(inputs[0].name)) {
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
    throw BadInput(
        "no array in {} is named after an input. The inputs are: {}. The arrays are: {}. Pair them "
        "with --column INPUT=ARRAY.",
        bytes.path(), NamesOf(inputs), Listed(zip.names));
  if (!unused.empty())
    options.notes.Say(
        fmt::format("arrays of {} that are left out: {}", bytes.path(), Listed(unused)));
  return OpenArrays(std::move(tensors), bytes.path());
}

}  // namespace anabranch::data
