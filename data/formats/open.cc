#include "data/formats/open.h"

#include <algorithm>
#include <filesystem>
#include <regex>

#include "base/os/names.h"
#include "data/formats/formats.h"
#include "data/formats/media.h"
#include "data/read/fitting.h"

namespace anabranch::data {
namespace {

namespace fs = std::filesystem;

bool IsNamed(const std::string& path, auto... endings) {
  std::string name = Lowered(path);
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  return (name.ends_with(endings) || ...);
}

Format FormatByContent(std::string_view start) {
  if (IsTfRecord(start)) return Format::kTfRecord;
  if (start.starts_with("\x93NUMPY")) return Format::kNpy;
  if (start.starts_with("PK\x03\x04")) return Format::kNpz;
  if (start.starts_with("PAR1\x15")) return Format::kParquet;
  return KindOfMedia(start) == MediaKind::kNone ? Format::kUnknown : Format::kMedia;
}

Format FormatByName(const std::string& path) {
  if (IsNamed(path, ".npy")) return Format::kNpy;
  if (IsNamed(path, ".parquet")) return Format::kParquet;
  if (IsNamed(path, ".csv", ".tsv", ".tab")) return Format::kTable;
  if (IsNamed(path, ".json", ".jsonl", ".ndjson")) return Format::kJson;
  if (IsNamed(path, ".jpg", ".jpeg", ".png", ".gif", ".bmp", ".webp", ".wav", ".flac", ".ogg",
              ".mp3"))
    return Format::kMedia;
  const bool is_records =
      Lowered(fs::path(path).filename().string()).find(".tfrec") != std::string::npos;
  return is_records || IsNamed(path, ".record", ".tfr") ? Format::kTfRecord : Format::kUnknown;
}

Format FormatOfText(std::string_view start, const Specs& inputs, const SourceOptions& options) {
  const bool has_columns = options.has_header || options.delimiter || !options.keep.empty() ||
                           !options.columns.empty() || !options.missing.empty();
  if (!has_columns && inputs.size() == 1 && inputs[0].dtype == TF_STRING &&
      RowShapeFor(inputs[0], 1))
    return Format::kText;
  return Trimmed(start).find_first_of("{[") == 0 ? Format::kJson : Format::kTable;
}

const TensorSpec& OnlyInput(const std::string& path, const Specs& inputs) {
  if (inputs.size() == 1) return inputs.front();
  throw BadInput("--input {0} needs a name, as in --input NAME={0}. The inputs are: {1}.", path,
                 NamesOf(inputs));
}

SourcePtr OpenFile(const std::string& path, const Specs& inputs, const SourceOptions& options) {
  ByteStream bytes(path);
  const std::string start(bytes.PeekStart());
  if (start.starts_with("version https://git-lfs"))
    throw BadInput("{} is a Git LFS pointer, not the file itself. Run: git lfs pull", path);
  if (IsNamed(path, ".xlsx", ".xls", ".ods", ".numbers"))
    throw BadInput("{} is in a format that is not read. Save it as CSV.", path);
  Format format = options.format;
  if (format == Format::kUnknown) format = FormatByContent(start);
  if (format == Format::kUnknown) format = FormatByName(path);
  if (format == Format::kUnknown) format = FormatOfText(start, inputs, options);
  switch (format) {
    case Format::kNpy:
      return OpenNpy(std::move(bytes), OnlyInput(path, inputs), options);
    case Format::kNpz:
      return OpenNpz(std::move(bytes), inputs, options);
    case Format::kJson:
      return OpenJson(std::move(bytes), inputs, options);
    case Format::kText:
      return OpenTextLines(std::move(bytes), OnlyInput(path, inputs), options);
    case Format::kTfRecord:
      return OpenTfRecords(std::move(bytes), inputs, options);
    case Format::kParquet:
      return OpenParquet(std::move(bytes), inputs, options);
    case Format::kMedia:
      return path == "-" || bytes.is_pipe()
                 ? OpenMediaStream(std::move(bytes), OnlyInput(path, inputs), options)
                 : OpenMediaFiles({{path, ""}}, OnlyInput(path, inputs), options);
    default:
      return OpenTable(std::move(bytes), inputs, options);
  }
}

std::vector<MediaFile> ListFolder(const fs::path& folder, const Notes& notes) {
  std::vector<MediaFile> files;
  for (fs::recursive_directory_iterator at(folder, fs::directory_options::follow_directory_symlink),
       end;
       at != end; ++at) {
    const fs::path& path = at->path();
    if (path.filename().string().starts_with('.') || path.filename() == "__MACOSX") {
      at.disable_recursion_pending();
      notes.Count("passed over # hidden file(s)", [&] { return path.string(); });
    } else if (!at->is_directory()) {
      files.push_back({path.string(),
                       at.depth() == 0 ? "" : path.lexically_relative(folder).begin()->string()});
    }
  }
  std::ranges::sort(files, {}, &MediaFile::path);
  return files;
}

std::vector<MediaFile> ListMatches(const std::string& pattern) {
  const std::vector<std::string> found = os::PathsMatching(pattern.c_str(), true);
  if (found.empty()) throw BadInput("no file matches '{}'", pattern);
  // In photos/*/*.jpg, the folders are classes.
  const bool has_classes = fs::path(pattern).parent_path().filename().string().find_first_of(
                               "*?[{") != std::string::npos;
  std::vector<MediaFile> files;
  for (const std::string& path : found)
    files.push_back({path, has_classes ? fs::path(path).parent_path().filename().string() : ""});
  return files;
}

// Reading the start of a million images would keep the first result waiting, so names count first.
Format FormatAmongMany(const std::string& path) {
  const Format named = FormatByName(path);
  std::error_code ignored;
  if (named == Format::kMedia || !fs::is_regular_file(path, ignored)) return named;
  ByteStream bytes(path);
  if (KindOfMedia(bytes.PeekStart()) == MediaKind::kUnreadImage) return Format::kUnknown;
  const Format seen = FormatByContent(bytes.PeekStart());
  return seen == Format::kUnknown ? named : seen;
}

void NoteMissingShards(const std::vector<std::string>& paths, const Notes& notes) {
  static const std::regex shard(R"(-\d{1,9}-of-(\d{1,9})[^/]{0,32}$)");
  std::smatch match;
  if (std::regex_search(paths[0], match, shard) && std::stoul(match[1]) > paths.size())
    notes.Say(fmt::format("there are only {} of the {} shards like {}", paths.size(),
                          std::stoul(match[1]), paths[0]));
}

// Images and sounds if there are any, and otherwise files of rows, all in one format.
SourcePtr OpenMany(const std::string& name, const std::vector<MediaFile>& files, bool is_pattern,
                   const Specs& inputs, const SourceOptions& options) {
  std::vector<Format> formats;
  formats.reserve(files.size());
  for (const MediaFile& file : files) formats.push_back(FormatAmongMany(file.path));
  std::set<Format> known(formats.begin(), formats.end());
  known.erase(Format::kUnknown);
  if (known.contains(Format::kMedia)) known = {Format::kMedia};
  if (options.format != Format::kUnknown) known = {options.format};
  if (known.empty() && !is_pattern)
    throw BadInput("{} holds no images, sounds, tables or TFRecords that can be read", name);
  if (known.size() > 1)
    throw BadInput(
        "{} has files of several formats. Choose some with a pattern in quotes, such as "
        "'data/*.csv'.",
        name);
  const Format format = known.empty() ? Format::kUnknown : *known.begin();
  std::vector<MediaFile> chosen;
  for (size_t i = 0, others = 0; i < files.size(); ++i) {
    constexpr size_t kMostNamed = 10;
    if (formats[i] == format || (is_pattern && format != Format::kMedia)) {
      chosen.push_back(files[i]);
    } else if (++others <= kMostNamed) {
      options.notes.Say(fmt::format(
          "passed over {}, which is {}", files[i].path,
          format == Format::kMedia ? "no image or sound that can be read" : "of another format"));
    } else {
      options.notes.Count("passed over # more such file(s)");
    }
  }
  if (chosen.empty()) throw BadInput("{} holds no file of that format", name);
  if (format == Format::kMedia)
    return OpenMediaFiles(std::move(chosen), OnlyInput(name, inputs), options);
  std::vector<std::string> paths;
  paths.reserve(chosen.size());
  for (const MediaFile& file : chosen) paths.push_back(file.path);
  std::ranges::sort(paths, IsNaturallyBefore);
  NoteMissingShards(paths, options.notes);
  return Chain(std::move(paths), [inputs, options](const std::string& path) {
    return OpenFile(path, inputs, options);
  });
}

}  // namespace

SourcePtr OpenSource(const std::string& path, const Specs& inputs, const SourceOptions& options) {
  if (inputs.empty()) throw BadInput("the signature has no input that {} could feed", path);
  std::error_code ignored;
  if (fs::is_directory(path, ignored))
    return OpenMany(path, ListFolder(path, options.notes), false, inputs, options);
  if (path.find_first_of("*?[{") != std::string::npos && !fs::exists(path, ignored))
    return OpenMany(path, ListMatches(path), true, inputs, options);
  return OpenFile(path, inputs, options);
}

std::vector<std::string> ReadClassNames(const std::string& path) {
  std::vector<std::string> names;
  LineStream lines(ByteStream(path), Notes{});
  for (Line line; lines.Next(line);) names.emplace_back(Trimmed(line.text));
  while (!names.empty() && names.back().empty()) names.pop_back();
  return names;
}

}  // namespace anabranch::data
