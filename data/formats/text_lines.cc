// A text on each line.
#include "data/formats/formats.h"
#include "data/read/fitting.h"
#include "data/read/row_source.h"

namespace anabranch::data {
namespace {

class TextLines final : public RowSource {
 public:
  TextLines(ByteStream bytes, const TensorSpec& input, const SourceOptions& options)
      : RowSource(options, bytes.path() + ", line"), lines_(std::move(bytes), options.notes) {
    const std::optional<Shape> row = RowShapeFor(input, 1);
    if (input.dtype != TF_STRING || !row)
      throw BadInput("'{}' is {}, which a line of text cannot feed", input.name, ToString(input));
    feeds_.push_back({input, Values(input, options), {}, *row});
  }

  double progress() const override { return lines_.bytes().progress(); }

 private:
  bool HasArrived() override { return lines_.HasArrived(); }

  Step ReadRow() override {
    if (!lines_.Next(line_)) return Step::kEnd;
    place_ = line_.number;
    if (Trimmed(line_.text).empty()) {
      options_.notes.Count("skipped # blank line(s)", [&] { return place(); });
      return Step::kNoRow;
    }
    if (place_ == 1 && options_.format == Format::kUnknown && MayBeAnotherFormat()) {
      options_.notes.Say(
          fmt::format("each line of {} is taken as one text, even the first. If it is a table, add "
                      "--input-format csv or --input-format jsonl.",
                      lines_.bytes().path()));
    }
    feeds_[0].values.AddText(line_.text);
    return Step::kRow;
  }

  bool MayBeAnotherFormat() const {
    const std::string name = Normalized(feeds_[0].input.name);
    const std::string first = Normalized(line_.text.substr(0, 100));
    return line_.text.find_first_of("{[\"") == 0 || first.starts_with(name) ||
           first.ends_with(name);
  }

  LineStream lines_;
  Line line_;
};

}  // namespace

SourcePtr OpenTextLines(ByteStream bytes, const TensorSpec& input, const SourceOptions& options) {
  return std::make_unique<TextLines>(std::move(bytes), input, options);
}

}  // namespace anabranch::data
