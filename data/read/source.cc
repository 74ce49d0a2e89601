#include "data/read/source.h"

#include <algorithm>

#include "data/common/text.h"

namespace anabranch::data {
namespace {

class Zipped final : public Source {
 public:
  explicit Zipped(std::vector<std::pair<std::string, SourcePtr>> named) {
    for (auto& entry : named) parts_.push_back({entry.first, std::move(entry.second)});
  }

  std::optional<Batch> Next(int64_t rows) override {
    if (!ReadAhead(rows)) return std::nullopt;
    // Arrays that are run whole need not have equally many rows.
    const bool is_whole = rows == kAllRows && is_arrays();
    for (const Member& part : parts_) {
      if (part.has_rows() && !is_whole) rows = std::min(rows, part.rows_left());
    }
    Batch all;
    for (Member& part : parts_) {
      // Scalars go with every batch.
      Join(all, !part.has_rows() ? *part.waiting
                : is_whole       ? *std::exchange(part.waiting, std::nullopt)
                                 : part.Take(rows));
    }
    given_ += is_whole || !all.has_rows() ? 0 : rows;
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

 private:
  struct Member {
    bool has_rows() const { return waiting && waiting->has_rows(); }
    int64_t rows_left() const { return CountRows(waiting->tensors) - taken; }

    Batch Take(int64_t rows) {
      const bool is_last = rows == rows_left();
      Batch first =
          is_last && taken == 0 ? std::move(*waiting) : waiting->Slice(taken, taken + rows);
      taken = is_last ? 0 : taken + rows;
      if (is_last) waiting.reset();
      return first;
    }

    std::string path;
    SourcePtr source;
    std::optional<Batch> waiting{};
    int64_t taken = 0;
  };

  // False at the end.
  bool ReadAhead(int64_t rows) {
    const Member* ended = nullptr;
    const Member* going = nullptr;
    std::string fault;
    for (Member& part : parts_) {
      try {
        if (!part.waiting) part.waiting = part.source->Next(rows);
        if (!part.waiting) ended = &part;
        if (part.has_rows()) going = &part;
      } catch (const BadRow& error) {
        if (fault.empty()) fault = error.what();
        going = &part;
      }
    }
    if (ended != nullptr && going != nullptr)
      throw BadInput("{} has {} rows, but {} has more", ended->path, given_, going->path);
    if (!fault.empty()) {
      for (Member& part : parts_) {
        if (part.has_rows() && part.rows_left() > 0) part.Take(1);
      }
      ++given_;
      throw BadRow(fault);
    }
    const bool is_first = !std::exchange(has_begun_, true);
    return ended == nullptr && (going != nullptr || is_first);
  }

  static void Join(Batch& all, Batch own) {
    all.tensors.merge(own.tensors);
    if (!own.tensors.empty())
      throw BadInput("--input is given twice for '{}'", own.tensors.begin()->first);
    Sidecar& to = all.sidecar;
    Sidecar& from = own.sidecar;
    for (Kept& column : from.kept) {
      if (std::ranges::count(to.kept, column.name, &Kept::name) == 0)
        to.kept.push_back(std::move(column));
    }
    if (to.files.empty()) to.files = std::move(from.files);
    if (to.classes.empty()) to.classes = std::move(from.classes);
    if (to.places.empty()) std::tie(to.origin, to.places) = std::tie(from.origin, from.places);
  }

  std::vector<Member> parts_;
  int64_t given_ = 0;
  bool has_begun_ = false;
};

class Chained final : public Source {
 public:
  Chained(std::vector<std::string> paths, std::function<SourcePtr(const std::string&)> open)
      : paths_(std::move(paths)), open_(std::move(open)), source_(open_(paths_.front())) {}

  std::optional<Batch> Next(int64_t rows) override {
    std::optional<Batch> batch;
    while (!(batch = source_->Next(rows)) && at_ + 1 < paths_.size())
      source_ = open_(paths_[++at_]);
    if (batch) RequireSameColumns(*batch);
    return batch;
  }

  double progress() const override {
    return (static_cast<double>(at_) + source_->progress()) / static_cast<double>(paths_.size());
  }
  bool is_unbatched() const override { return source_->is_unbatched(); }

 private:
  void RequireSameColumns(const Batch& batch) {
    std::vector<std::string> names;
    for (const auto& entry : batch.tensors) names.push_back(entry.first);
    for (const Kept& column : batch.sidecar.kept) names.push_back(column.name);
    if (names_.empty()) names_ = names;
    if (names != names_)
      throw BadInput("{} gives {}, but the files before it gave {}", paths_[at_], Listed(names),
                     Listed(names_));
  }

  std::vector<std::string> paths_;
  std::function<SourcePtr(const std::string&)> open_;
  SourcePtr source_;
  size_t at_ = 0;
  std::vector<std::string> names_;
};

}  // namespace

std::optional<Batch> NextGood(Source& source, int64_t rows, const SourceOptions& options) {
  while (true) {
    try {
      return source.Next(rows);
    } catch (const BadRow& error) {
      if (!options.skips) throw;
      options.notes.Skipped(error.what());
    }
  }
}

SourcePtr Zip(std::vector<std::pair<std::string, SourcePtr>> named) {
  return std::make_unique<Zipped>(std::move(named));
}

SourcePtr Chain(std::vector<std::string> paths, std::function<SourcePtr(const std::string&)> open) {
  return std::make_unique<Chained>(std::move(paths), std::move(open));
}

}  // namespace anabranch::data
