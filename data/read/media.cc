// Images and WAV files, one a row, decoded and resized by the library's own ops.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "data/read/fitting.h"

namespace anabranch::data {
namespace {

// How an input takes an image. A size of -1 is the image's own.
struct ImageLayout {
  int64_t height, width, channels;
  enum : uint8_t { kChannelsLast, kChannelsFirst, kNoChannels, kFlat } order = kChannelsLast;
  bool is_unbatched = false;
};

std::optional<ImageLayout> ImageLayoutOf(const TensorSpec& input) {
  const Shape s = input.shape.value_or(Shape{-1, -1, -1, -1});
  const auto is_depth = [](int64_t size) { return size == 1 || size == 3 || size == 4; };
  if (s.size() == 4 && (is_depth(s[3]) || (s[3] < 0 && !is_depth(s[1]))))
    return ImageLayout{s[1], s[2], s[3] < 0 ? 3 : s[3]};
  if (s.size() == 4 && is_depth(s[1]))
    return ImageLayout{s[2], s[3], s[1], ImageLayout::kChannelsFirst};
  if (s.size() == 3 && is_depth(s[2]))
    return ImageLayout{s[0], s[1], s[2], ImageLayout::kChannelsLast, true};
  if (s.size() == 3) return ImageLayout{s[1], s[2], 1, ImageLayout::kNoChannels};
  for (const int64_t channels : {1, 3}) {
    const int64_t side = s.size() == 2 && s[1] > 0
                             ? std::llround(std::sqrt(s[1] / static_cast<double>(channels)))
                             : 0;
    if (side > 0 && side * side * channels == s[1])
      return ImageLayout{side, side, channels, ImageLayout::kFlat};
  }
  return std::nullopt;
}

Tensor DecodeImage(const std::string& bytes, const TensorSpec& input,
                   const SourceOptions& options) {
  const std::optional<ImageLayout> layout = ImageLayoutOf(input);
  if (!layout)
    throw BadInput("'{}' is {}, which is no shape for an image", input.name, ToString(input));
  // Not every format decodes to every depth, but all do to colour.
  const bool has_alpha = layout->channels == 4;
  const Tensor decoded = Op(HelperContext(), "DecodeImage")
                             .Input(Tensor::Scalar(bytes))
                             .Attr("channels", has_alpha ? 4 : 3)
                             .Attr("expand_animations", false)
                             .Run()
                             .Resolve();
  const Shape own = decoded.shape();
  const auto height = static_cast<int32_t>(layout->height < 0 ? own[0] : layout->height);
  const auto width = static_cast<int32_t>(layout->width < 0 ? own[1] : layout->width);
  const Tensor resized = Op(HelperContext(), "ResizeBilinear")
                             .Input(Reshaped(decoded, WithRows(1, own)))
                             .Input(Tensor::Of<int32_t>({2}, {height, width}))
                             .Attr("half_pixel_centers", true)
                             .Run()
                             .Resolve();

  const int64_t depth = layout->channels;
  for (const std::vector<float>* list : {&options.mean, &options.scale}) {
    if (list->size() != 1 && std::ssize(*list) != depth)
      throw BadInput("--mean and --scale take one number, or one for each of the {} channels",
                     depth);
  }
  const int64_t pixels = int64_t{height} * width;
  const bool is_planar = layout->order == ImageLayout::kChannelsFirst;
  const Shape shapes[] = {{1, height, width, depth},
                          {1, depth, height, width},
                          {1, height, width},
                          {1, pixels * depth}};
  const Tensor image = Tensor::Zeros(TF_FLOAT, shapes[layout->order]);
  float* to = image.values<float>().data();
  const float* from = resized.values<float>().data();
  for (int64_t p = 0; p < pixels; ++p, from += own[2]) {
    for (int64_t c = 0; c < depth; ++c) {
      // ITU-R 601's luma, written so that grey stays exact.
      float value = depth == 1
                        ? from[1] + 0.299F * (from[0] - from[1]) + 0.114F * (from[2] - from[1])
                        : from[c];
      value =
          (value - options.mean[c % options.mean.size()]) * options.scale[c % options.scale.size()];
      to[is_planar ? c * pixels + p : p * depth + c] =
          IsFloating(input.dtype) ? value : std::rint(value);
    }
  }
  TensorSpec any_shape = input;
  any_shape.shape.reset();
  return FitArray(image, any_shape, "the image, after --mean and --scale,");
}

Tensor DecodeSound(const std::string& bytes, const TensorSpec& input) {
  const Tensor sound =
      Op(HelperContext(), "DecodeWav").Input(Tensor::Scalar(bytes)).RunAll(2)[0].Resolve();
  const int64_t samples = sound.shape()[0];
  const int64_t channels = sound.shape()[1];
  Shape row = input.shape.value_or(Shape{-1, -1});
  if (row.size() > 1) row.erase(row.begin());
  if (row.empty() || row.size() > 2 || !IsFloating(input.dtype))
    throw BadInput("'{}' is {}, which cannot hold a sound", input.name, ToString(input));
  if (row[0] < 0) row[0] = samples;
  if (row.size() == 2 && row[1] < 0) row[1] = channels;
  const int64_t depth = row.size() == 2 ? row[1] : 1;
  if (samples > row[0] || (depth != 1 && depth != channels))
    throw BadInput("its {} samples in {} channels do not fit '{}' ({}). Cut or resample it.",
                   samples, channels, input.name, ToString(input));
  const Tensor padded = Tensor::Zeros(TF_FLOAT, WithRows(1, row));
  const int64_t mixed = channels / depth;
  float* to = padded.values<float>().data();
  for (int64_t i = 0; const float sample : sound.values<float>())
    to[i++ / mixed] += sample / static_cast<float>(mixed);
  return Converted(padded, input.dtype);
}

class MediaFiles final : public RowSource {
 public:
  MediaFiles(const std::string& path, TensorSpec input, SourceOptions options)
      : input_(std::move(input)), options_(std::move(options)) {
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored)) {
      List(path);
    } else {
      files_.push_back({path, ""});
    }
    if (files_.empty()) throw BadInput("{} holds no JPEG, PNG, GIF, BMP or WAV file", path);
    std::ranges::sort(files_);
    std::set<std::string> folders;
    for (const auto& file : files_) folders.insert(file.second);
    if (!folders.contains("")) classes_.assign(folders.begin(), folders.end());
  }

  double progress() const override {
    return static_cast<double>(next_) / static_cast<double>(files_.size());
  }
  std::vector<std::string> class_names() const override { return classes_; }
  bool is_unbatched() const override {
    if (input_.dtype == TF_STRING) return IsUnbatched(input_);
    if (Lowered(files_[0].first).ends_with(".wav"))
      return input_.shape && input_.shape->size() == 1;
    return ImageLayoutOf(input_).value_or(ImageLayout()).is_unbatched;
  }

 private:
  void List(const std::filesystem::path& folder) {
    namespace fs = std::filesystem;
    constexpr std::string_view kEndings[] = {".jpg", ".jpeg", ".png", ".gif", ".bmp", ".wav"};
    for (fs::recursive_directory_iterator
             at(folder, fs::directory_options::follow_directory_symlink),
         end;
         at != end; ++at) {
      const fs::path& path = at->path();
      if (path.filename().string().starts_with('.') || path.filename() == "__MACOSX") {
        at.disable_recursion_pending();
      } else if (std::ranges::count(kEndings, Lowered(path.extension().string())) != 0 &&
                 !at->is_directory()) {
        files_.emplace_back(path, at.depth() == 0 ? "" : *path.lexically_relative(folder).begin());
      }
    }
  }

  Tensor Decode(const std::string& bytes) const {
    if (input_.dtype == TF_STRING)
      return Tensor::Of<std::string>(WithRows(1, RowShapeFor(input_, 1).value_or(Shape())),
                                     {bytes});
    return bytes.starts_with("RIFF") && bytes.find("WAVE") == 8
               ? DecodeSound(bytes, input_)
               : DecodeImage(bytes, input_, options_);
  }

  std::optional<Batch> NextRow() override {
    if (next_ == files_.size()) return std::nullopt;
    const auto& [path, folder] = files_[next_++];
    const std::string bytes = ByteStream(path).ReadAll();
    try {
      Batch row{{{input_.name, Decode(bytes)}}, {path}};
      if (!classes_.empty())
        row.classes = {std::ranges::lower_bound(classes_, folder) - classes_.begin()};
      return row;
    } catch (const Error& error) {
      throw BadInput("{}: {}", path, error.what());
    }
  }

  TensorSpec input_;
  SourceOptions options_;
  std::vector<std::pair<std::string, std::string>>
      files_;  // Each with the sub-folder that it is under.
  std::vector<std::string> classes_;
  size_t next_ = 0;
};

}  // namespace

bool IsMedia(std::string_view start) {
  // A bitmap's mark could start a text, but no text has zeros.
  return start.starts_with("\xff\xd8\xff") || start.starts_with("\x89PNG") ||
         start.starts_with("GIF87a") || start.starts_with("GIF89a") ||
         ((start.starts_with("RIFF") || start.starts_with("BM")) &&
          start.find('\0') != std::string_view::npos);
}

SourcePtr OpenMedia(const std::string& path, const TensorSpec& input,
                    const SourceOptions& options) {
  return std::make_unique<MediaFiles>(path, input, options);
}

}  // namespace anabranch::data
