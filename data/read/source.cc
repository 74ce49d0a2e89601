#include "data/read/source.h"

#include <algorithm>
#include <filesystem>

#include "data/read/fitting.h"

namespace anabranch::data {
namespace {

Shape RowShapeOf(const Tensor& tensor) {
  Shape shape = tensor.shape();
  if (!shape.empty()) shape.erase(shape.begin());
  return shape;
}

bool HaveLikeRows(const Batch& a, const Batch& b) {
  return std::ranges::all_of(a.tensors, [&](const auto& entry) {
    return RowShapeOf(entry.second) == RowShapeOf(b.tensors.at(entry.first));
  });
}

// Removes the first rows, and returns them.
Batch TakeRows(std::optional<Batch>& batch, int64_t count) {
  const int64_t rows = CountRows(batch->tensors);
  if (count == rows) return *std::exchange(batch, std::nullopt);
  const auto take = [&](auto& list) {
    const auto end = list.begin() + std::min(count, std::ssize(list));
    std::decay_t<decltype(list)> first(list.begin(), end);
    list.erase(list.begin(), end);
    return first;
  };
  Batch first{SliceRows(batch->tensors, 0, count), take(batch->files), take(batch->classes)};
  batch->tensors = SliceRows(batch->tensors, count, rows);
  return first;
}

bool HasRows(const Batch& batch) {
  return std::ranges::any_of(batch.tensors,
                             [](const auto& entry) { return !entry.second.shape().empty(); });
}

class Zipped final : public Source {
 public:
  explicit Zipped(std::vector<std::pair<std::string, SourcePtr>> named) {
    for (auto& entry : named) parts_.push_back({entry.first, std::move(entry.second)});
  }

  std::optional<Batch> Next(int64_t rows) override {
    const Member* ended = nullptr;
    const Member* going = nullptr;
    for (Member& part : parts_) {
      if (!part.waiting) part.waiting = part.source->Next(rows);
      if (!part.waiting) ended = &part;
      if (part.waiting && HasRows(*part.waiting)) going = &part;
    }
    if (ended != nullptr && going != nullptr)
      throw BadInput("{} has {} rows, but {} has more", ended->path, given_, going->path);
    if (ended != nullptr || (going == nullptr && has_begun_)) return std::nullopt;
    has_begun_ = true;
    // Arrays that are run whole need not have equally many rows.
    const bool is_whole = rows == INT64_MAX && is_arrays();
    for (const Member& part : parts_) {
      if (HasRows(*part.waiting) && !is_whole)
        rows = std::min(rows, CountRows(part.waiting->tensors));
    }
    Batch all;
    for (Member& part : parts_) {
      // Scalars go with every batch.
      Batch own = !HasRows(*part.waiting) ? *part.waiting
                  : is_whole              ? *std::exchange(part.waiting, std::nullopt)
                                          : TakeRows(part.waiting, rows);
      all.tensors.merge(own.tensors);
      if (!own.tensors.empty())
        throw BadInput("--input is given twice for '{}'", own.tensors.begin()->first);
      if (all.files.empty()) all.files = std::move(own.files);
      if (all.classes.empty()) all.classes = std::move(own.classes);
    }
    given_ += is_whole || going == nullptr ? 0 : rows;
    return all;
  }

  double progress() const override {
    return parts_.empty() ? 0 : parts_.front().source->progress();
  }
  bool is_arrays() const override {
    return std::ranges::all_of(parts_, [](const Member& part) { return part.source->is_arrays(); });
  }
  bool is_unbatched() const override {
    return std::ranges::any_of(parts_,
                               [](const Member& part) { return part.source->is_unbatched(); });
  }
  std::vector<std::string> class_names() const override {
    for (const Member& part : parts_) {
      if (!part.source->class_names().empty()) return part.source->class_names();
    }
    return {};
  }

 private:
  struct Member {
    std::string path;
    SourcePtr source;
    std::optional<Batch> waiting{};
  };

  std::vector<Member> parts_;
  int64_t given_ = 0;
  bool has_begun_ = false;
};

class TextLines final : public Source {
 public:
  TextLines(ByteStream bytes, TensorSpec input)
      : lines_(std::move(bytes)), input_(std::move(input)) {}

  std::optional<Batch> Next(int64_t rows) override {
    std::vector<std::string> texts;
    for (std::string line; std::ssize(texts) < rows && lines_.Next(line);) {
      if (!Trimmed(line).empty()) texts.push_back(line);
    }
    if (texts.empty()) return std::nullopt;
    return Batch{
        {{input_.name,
          Tensor::Of(WithRows(std::ssize(texts), RowShapeFor(input_, 1).value()), texts)}}};
  }

  double progress() const override { return lines_.bytes().progress(); }
  bool is_unbatched() const override { return IsUnbatched(input_); }

 private:
  LineStream lines_;
  TensorSpec input_;
};

}  // namespace

std::optional<Batch> RowSource::Next(int64_t rows) {
  std::vector<Batch> like;
  while (std::ssize(like) < rows) {
    if (!waiting_) waiting_ = NextRow();
    if (!waiting_ || (!like.empty() && !HaveLikeRows(like.front(), *waiting_))) break;
    like.push_back(*std::exchange(waiting_, std::nullopt));
  }
  return like.empty() ? std::nullopt : std::optional(Concatenate(like));
}

Batch Concatenate(const std::vector<Batch>& batches) {
  if (batches.size() == 1) return batches.front();
  Batch whole;
  int64_t rows = 0;
  for (const Batch& batch : batches) {
    if (!HaveLikeRows(batches.front(), batch))
      throw BadInput("row {} has another shape than those before it. Pad the rows to one length.",
                     rows + 1);
    rows += CountRows(batch.tensors);
    whole.files.insert(whole.files.end(), batch.files.begin(), batch.files.end());
    whole.classes.insert(whole.classes.end(), batch.classes.begin(), batch.classes.end());
  }
  for (const auto& [name, first] : batches.front().tensors) {
    if (first.shape().empty()) {
      whole.tensors.emplace(name, first);
      continue;
    }
    const Tensor& joined =
        whole.tensors.emplace(name, Tensor::Zeros(first.dtype(), WithRows(rows, RowShapeOf(first))))
            .first->second;
    for (int64_t offset = 0; const Batch& batch : batches) {
      const Tensor& part = batch.tensors.at(name);
      detail::CopyElements(part, 0, joined, offset, part.size());
      offset += part.size();
    }
  }
  return whole;
}

Batch ReadAll(Source& source) {
  constexpr int64_t kRowsAtATime = 4096;
  std::vector<Batch> batches;
  while (std::optional<Batch> batch = source.Next(source.is_arrays() ? INT64_MAX : kRowsAtATime))
    batches.push_back(std::move(*batch));
  if (batches.empty()) throw BadInput("the input has no rows");
  return Concatenate(batches);
}

SourcePtr Zip(std::vector<std::pair<std::string, SourcePtr>> named) {
  return std::make_unique<Zipped>(std::move(named));
}

SourcePtr OpenTextLines(ByteStream bytes, const TensorSpec& input) {
  return std::make_unique<TextLines>(std::move(bytes), input);
}

SourcePtr OpenSource(const std::string& path, const Specs& inputs, const SourceOptions& options) {
  const auto only = [&]() -> const TensorSpec& {
    if (inputs.size() == 1) return inputs.front();
    throw BadInput("--input {0} needs a name, as in --input NAME={0}. The inputs are: {1}.", path,
                   NamesOf(inputs));
  };
  if (inputs.empty()) throw BadInput("the signature has no input that {} could feed", path);
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return OpenMedia(path, only(), options);
  std::string name = Lowered(std::filesystem::path(path).filename().string());
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  const auto is_named = [&](auto... endings) { return (name.ends_with(endings) || ...); };
  ByteStream bytes(path);
  const std::string start(bytes.Peek(64));

  if (start.starts_with("version https://git-lfs"))
    throw BadInput("{} is a Git LFS pointer, not the file itself. Run: git lfs pull", path);
  if (is_named(".xlsx", ".xls", ".ods", ".numbers", ".parquet"))
    throw BadInput("{} is in a format that is not read. Save it as CSV.", path);
  if (start.starts_with("PK\x03\x04")) return OpenNpz(std::move(bytes), inputs);
  if (start.starts_with("\x93NUMPY") || is_named(".npy")) return OpenNpy(std::move(bytes), only());
  if (name.find(".tfrec") != std::string::npos || is_named(".record", ".tfr"))
    return OpenRecords(std::move(bytes), inputs);
  if (is_named(".csv", ".tsv", ".tab")) return OpenTable(std::move(bytes), inputs, options);
  if (is_named(".json", ".jsonl", ".ndjson")) return OpenJson(std::move(bytes), inputs);
  if (IsMedia(start)) return OpenMedia(path, only(), options);
  if (inputs.size() == 1 && inputs[0].dtype == TF_STRING && RowShapeFor(inputs[0], 1))
    return OpenTextLines(std::move(bytes), inputs[0]);
  if (const std::string_view text = Trimmed(start); text.starts_with('{') || text.starts_with('['))
    return OpenJson(std::move(bytes), inputs);
  return OpenTable(std::move(bytes), inputs, options);
}

}  // namespace anabranch::data
