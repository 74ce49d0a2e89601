#include "data/run/metadata.h"

#include <minizip/unzip.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <memory>
#include <sstream>

#include "base/os/pages.h"
#include "data/common/text.h"
#include "data/run/metadata_generated.h"

namespace anabranch::data {
namespace {

void RequireSound(bool is_sound) {
  if (!is_sound) throw BadInput("it is damaged");
}

template <class T>
size_t Length(const flatbuffers::Vector<T>* list) {
  return list == nullptr ? 0 : list->size();
}

template <class T>
auto Item(const flatbuffers::Vector<T>* list, size_t index) {
  RequireSound(index < Length(list));
  return list->Get(static_cast<flatbuffers::uoffset_t>(index));
}

template <class T>
const T& Verified(std::string_view bytes) {
  constexpr int kMostDepth = 16;
  const size_t size = std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), size, kMostDepth,
                                 static_cast<flatbuffers::uoffset_t>(size / 4));
  RequireSound(verifier.VerifyBuffer<T>());
  return *flatbuffers::GetRoot<T>(bytes.data());
}

// Mapped, so that the weights are not read a second time. Null unless it is a file with content.
std::shared_ptr<const char> Mapped(const std::string& path, size_t size) {
  const os::Bytes bytes = os::MapFile(os::File(path.c_str(), os::File::kRead), size);
  if (bytes.empty()) return nullptr;
  return {reinterpret_cast<const char*>(bytes.data()),
          [bytes](const char*) { os::UnmapFile(bytes); }};
}

// A copy, as the file need not align it. Empty if there is none.
std::string MetadataIn(const fb::Model& model, std::string_view file) {
  for (size_t i = 0; i < Length(model.metadata()); ++i) {
    const fb::NamedIndex* entry = Item(model.metadata(), i);
    if (flatbuffers::GetString(entry->name()) != "TFLITE_METADATA") continue;
    const fb::Buffer* buffer = Item(model.buffers(), entry->index());
    if (buffer->data() != nullptr) return {buffer->data()->begin(), buffer->data()->end()};
    RequireSound(buffer->offset() <= file.size());
    return std::string(file.substr(buffer->offset(), buffer->size()));
  }
  return "";
}

// The metadata describes the first subgraph's tensors, which a signature may have renamed.
std::string PortName(const fb::Model& model, bool is_input, size_t place) {
  const fb::Subgraph* main = Item(model.subgraphs(), 0);
  const uint32_t tensor = Item(is_input ? main->inputs() : main->outputs(), place);
  for (size_t s = 0; s < Length(model.signatures()); ++s) {
    const fb::Signature* signature = Item(model.signatures(), s);
    const auto* ports = is_input ? signature->inputs() : signature->outputs();
    for (size_t i = 0; i < Length(ports) && signature->subgraph() == 0; ++i) {
      if (Item(ports, i)->index() == tensor) return flatbuffers::GetString(Item(ports, i)->name());
    }
  }
  return flatbuffers::GetString(Item(main->tensors(), tensor)->name());
}

std::optional<Normalization> NormalizationOf(const fb::Port& input) {
  for (size_t i = 0; i < Length(input.steps()); ++i) {
    const fb::Normalization* given = Item(input.steps(), i)->processing_as_Normalization();
    if (given == nullptr) continue;
    RequireSound(Length(given->mean()) > 0 && Length(given->deviation()) > 0);
    Normalization own{{given->mean()->begin(), given->mean()->end()}, {}};
    for (const float deviation : *given->deviation()) own.scale.push_back(1 / deviation);
    const auto is_finite = [](float x) { return std::isfinite(x); };
    RequireSound(std::ranges::all_of(own.mean, is_finite) &&
                 std::ranges::all_of(own.scale, is_finite));
    return own;
  }
  return std::nullopt;
}

LabelList AttachedLabels(const std::string& path, const std::string& name) {
  constexpr size_t kMostBytes = 16 << 20;
  const std::unique_ptr<void, int (*)(unzFile)> zip(unzOpen64(path.c_str()), unzClose);
  unz_file_info64 info{};
  if (!zip || unzLocateFile(zip.get(), name.c_str(), 1) != UNZ_OK ||
      unzGetCurrentFileInfo64(zip.get(), &info, nullptr, 0, nullptr, 0, nullptr, 0) != UNZ_OK)
    throw BadInput("it names {}, which the file does not hold", name);
  if (info.uncompressed_size > kMostBytes)
    throw BadInput("{} has more than {} MiB", name, kMostBytes >> 20);
  std::string text(info.uncompressed_size, '\0');
  RequireSound(unzOpenCurrentFile(zip.get()) == UNZ_OK &&
               unzReadCurrentFile(zip.get(), text.data(), text.size()) == std::ssize(text) &&
               unzCloseCurrentFile(zip.get()) == UNZ_OK);
  LabelList labels{fmt::format("the model's own {}", name), {}};
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);)
    labels.names.emplace_back(Trimmed(std::string_view(line).substr(0, line.find('\r'))));
  while (!labels.names.empty() && labels.names.back().empty()) labels.names.pop_back();
  return labels;
}

Metadata Described(const fb::Model& model, const fb::Ports& ports, const std::string& path) {
  // Each may bring a list of labels.
  constexpr size_t kMostPorts = 64;
  if (std::max(Length(ports.inputs()), Length(ports.outputs())) > kMostPorts)
    throw BadInput("it has more than {} inputs or outputs", kMostPorts);
  Metadata metadata{true};
  for (size_t i = 0; i < Length(ports.inputs()); ++i) {
    if (const std::optional<Normalization> own = NormalizationOf(*Item(ports.inputs(), i)))
      metadata.normalizations[PortName(model, true, i)] = *own;
  }
  for (size_t i = 0; i < Length(ports.outputs()); ++i) {
    const auto* files = Item(ports.outputs(), i)->files();
    // Those after the first are its translations.
    for (size_t f = 0; f < Length(files); ++f) {
      const fb::FileKind kind = Item(files, f)->kind();
      if (kind != fb::FileKind::AXIS_LABELS && kind != fb::FileKind::VALUE_LABELS) continue;
      (kind == fb::FileKind::AXIS_LABELS ? metadata.classes
                                         : metadata.values)[PortName(model, false, i)] =
          AttachedLabels(path, flatbuffers::GetString(Item(files, f)->name()));
      break;
    }
  }
  return metadata;
}

}  // namespace

Metadata ReadMetadata(const std::string& model_path, const Notes& notes) {
  std::error_code error;
  const size_t size = std::filesystem::file_size(model_path, error);
  const std::shared_ptr<const char> start = error || size < 8 ? nullptr : Mapped(model_path, size);
  if (!start || !flatbuffers::BufferHasIdentifier(start.get(), "TFL3")) return {};
  try {
    const std::string_view file(start.get(), size);
    const auto& model = Verified<fb::Model>(file);
    const std::string bytes = MetadataIn(model, file);
    const auto* subgraphs = bytes.empty() ? nullptr : Verified<fb::Metadata>(bytes).subgraphs();
    if (Length(subgraphs) > 0) return Described(model, *Item(subgraphs, 0), model_path);
  } catch (const Error& fault) {
    notes.Say(fmt::format("the model's metadata is not used: {}", fault.what()));
  }
  return {true};
}

}  // namespace anabranch::data
