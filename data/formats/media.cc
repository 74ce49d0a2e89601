#include "data/formats/media.h"

#include <algorithm>

#include "data/formats/formats.h"
#include "data/read/fitting.h"
#include "data/read/row_source.h"

namespace anabranch::data {
namespace {

class Media : public RowSource {
 public:
  Media(const TensorSpec& input, const SourceOptions& options, MediaKind first)
      : RowSource(options, ""), input_(input), first_(first) {
    TensorSpec decoded = input;
    decoded.quantization.reset();
    feeds_.push_back({decoded, Values(decoded, options)});
  }

  bool is_unbatched() const final {
    if (input_.dtype == TF_STRING) return IsUnbatched(input_);
    return IsSound(first_) ? input_.shape && input_.shape->size() == 1 : TakesOneImage(input_);
  }

 protected:
  void AddRow(const std::string& name, const std::function<std::string()>& read) try {
    const std::string bytes = read();
    Feed& feed = feeds_[0];
    if (feed.values.takes_text()) {
      if (options_.sample_rate > 0 || options_.mean != std::vector<float>{0} ||
          options_.scale != std::vector<float>{1})
        options_.notes.Say(fmt::format(
            "'{}' takes each file as it is, so --mean, --scale and --sample-rate do nothing",
            input_.name));
      feed.row = RowShapeFor(input_, 1).value_or(Shape());
      feed.values.AddText(bytes);
    } else {
      const MediaKind kind = KindOfMedia(std::string_view(bytes).substr(0, 64));
      if (kind == MediaKind::kNone) throw BadInput("it is no image or sound of a known format");
      const Tensor row = IsSound(kind) ? DecodeSound(bytes, name, input_, options_, rate_)
                                       : DecodeImage(bytes, name, input_, options_);
      feed.row = row.shape();
      feed.values.AddTensor(row);
    }
    sidecar_.files.push_back(name);
  } catch (const Error& error) {
    if (error.code() == TF_FAILED_PRECONDITION || error.code() == TF_CANCELLED) throw;
    throw BadRow(fmt::format("{}: {}", name, error.what()));
  } catch (const std::runtime_error& error) {
    throw BadRow(fmt::format("{}: {}", name, error.what()));
  }

 private:
  TensorSpec input_;
  MediaKind first_;
  int rate_ = 0;
};

MediaKind KindOfFirst(const std::vector<MediaFile>& files) {
  for (const MediaFile& file : files) {
    try {
      const MediaKind kind = KindOfMedia(ByteStream(file.path).PeekStart());
      if (kind != MediaKind::kNone) return kind;
    } catch (const Error&) {
      continue;  // It is reported when its turn comes.
    }
  }
  return MediaKind::kNone;
}

class MediaFiles final : public Media {
 public:
  MediaFiles(std::vector<MediaFile> files, const TensorSpec& input, const SourceOptions& options)
      : Media(input, options, KindOfFirst(files)),
        files_(std::move(files)),
        has_classes_(std::ranges::count(files_, "", &MediaFile::folder) == 0) {}

  double progress() const override {
    return static_cast<double>(place_) / static_cast<double>(files_.size());
  }

 private:
  Step ReadRow() override {
    if (place_ == std::ssize(files_)) return Step::kEnd;
    const MediaFile& file = files_[place_++];
    AddRow(file.path, [&] { return ByteStream(file.path).ReadAll(); });
    if (has_classes_) sidecar_.classes.push_back(file.folder);
    return Step::kRow;
  }

  std::vector<MediaFile> files_;
  bool has_classes_;
};

class MediaStream final : public Media {
 public:
  MediaStream(ByteStream& bytes, const TensorSpec& input, const SourceOptions& options)
      : Media(input, options, KindOfMedia(bytes.PeekStart())), bytes_(std::move(bytes)) {}

  double progress() const override { return bytes_.progress(); }

 private:
  bool HasArrived() override { return bytes_.buffered().size() > 1 || bytes_.IsReady(); }

  Step ReadRow() override {
    if (bytes_.Peek(1).empty()) return Step::kEnd;
    const MediaKind kind = KindOfMedia(bytes_.Peek(16));
    // Cameras and editors leave things after a picture's end. In those, a short mark may be chance.
    is_astray_ =
        place_ > 0 && (kind == MediaKind::kNone ||
                       (is_astray_ && (kind == MediaKind::kBmp || kind == MediaKind::kOtherSound)));
    if (is_astray_) {
      options_.notes.Count("passed over # byte(s) between or after the files of " + bytes_.path());
      bytes_.Skip(1);
      return Step::kNoRow;
    }
    ++place_;
    std::string file = bytes_.Read(LengthOfMedia(bytes_, kind));
    AddRow(bytes_.path(), [&] { return std::move(file); });
    return Step::kRow;
  }

  ByteStream bytes_;
  bool is_astray_ = false;
};

}  // namespace

SourcePtr OpenMediaFiles(std::vector<MediaFile> files, const TensorSpec& input,
                         const SourceOptions& options) {
  return std::make_unique<MediaFiles>(std::move(files), input, options);
}

SourcePtr OpenMediaStream(ByteStream bytes, const TensorSpec& input, const SourceOptions& options) {
  return std::make_unique<MediaStream>(bytes, input, options);
}

}  // namespace anabranch::data
