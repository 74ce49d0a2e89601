#include "format/model/jax_export.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "base/limits.h"
#include "format/mlir/module.h"
#include "format/model/jax_export_generated.h"

namespace ab {
namespace {

using Ports = std::vector<ExportedModule::Port>;

template <class T>
size_t SizeOfList(const flatbuffers::Vector<T>* list) {
  return list == nullptr ? 0 : list->size();
}

ExportedModule::Port PortOf(const jax::Array& array) {
  using enum DType;
  // After bfloat16 come small types, as they are widened. Among them is the gradient of an integer,
  // which JAX writes as a boolean.
  constexpr DType kTypes[] = {kBool,     kInt8,   kInt16, kInt32, kInt64,  kUInt8,     kUInt16,
                              kUInt32,   kUInt64, kHalf,  kFloat, kDouble, kComplex64, kComplex128,
                              kBFloat16, kInt8,   kUInt8, kFloat, kFloat,  kFloat,     kFloat,
                              kFloat,    kBool,   kFloat, kFloat, kFloat,  kFloat};
  constexpr int kThreefryKey = 27;
  constexpr int kLastKey = 29;
  ExportedModule::Port port{"", kUInt32, {}};
  Require(SizeOfList(array.sizes()) < kMaxRank, "an array has too many axes");
  for (size_t i = 0; i < SizeOfList(array.sizes()); ++i) {
    const std::string_view text = array.sizes()->Get(i)->string_view();
    int64_t size = kUnknown;
    const bool is_number = std::from_chars(text.begin(), text.end(), size).ptr == text.end();
    port.shape.push_back(is_number ? std::max(size, kUnknown) : kUnknown);
  }
  const int code = static_cast<uint8_t>(array.dtype());
  if (code >= kThreefryKey && code <= kLastKey) {
    port.shape.push_back(code == kThreefryKey ? 2 : 4);  // A random key is its words.
  } else if (code < std::ssize(kTypes)) {
    port.dtype = kTypes[code];
  } else {
    throw Unimplemented("an input or output has JAX's type number {}, which is not supported",
                        code);
  }
  return port;
}

Ports PortsOf(const jax::Exported& exported,
              const flatbuffers::Vector<flatbuffers::Offset<jax::Array>>* arrays,
              const flatbuffers::Vector<uint32_t>* numbers) {
  Ports ports;
  for (size_t i = 0; i < SizeOfList(arrays); ++i) ports.push_back(PortOf(*arrays->Get(i)));
  for (size_t i = 0; SizeOfList(arrays) == 0 && i < SizeOfList(numbers); ++i) {
    Require(numbers->Get(i) < SizeOfList(exported.distinct_arrays()), "there is no array {}",
            numbers->Get(i));
    ports.push_back(PortOf(*exported.distinct_arrays()->Get(numbers->Get(i))));
  }
  return ports;
}

// A leaf is named by the keys and the positions that lead to it. `usual` stands for a lack of keys.
void NameLeaves(const jax::Tree* tree, const std::string& path, std::string_view usual,
                std::vector<std::string>& names) {
  constexpr size_t kLongestName = 1024;
  Require(tree != nullptr && path.size() < kLongestName,
          "a tree of arrays is missing, or its names are too long");
  if (tree->kind() == jax::TreeKind::Leaf)
    names.push_back(path.empty() ? fmt::format("{}_0", usual) : path);
  const size_t count = SizeOfList(tree->children());
  for (size_t i = 0; i < count; ++i) {
    const jax::Tree* child = tree->children()->Get(i);
    const bool has_key = i < SizeOfList(tree->names());
    std::string part = has_key ? tree->names()->Get(i)->str() : std::to_string(i);
    if (!path.empty()) {
      part = fmt::format("{}_{}", path, part);
    } else if (!has_key) {
      part = count == 1 && child->kind() == jax::TreeKind::Dictionary
                 ? ""
                 : fmt::format("{}_{}", usual, part);
    }
    NameLeaves(child, part, usual, names);
  }
}

void Name(Ports& ports, const std::vector<std::string>& names) {
  Require(names.size() == ports.size(), "{} arrays have {} names", ports.size(), names.size());
  std::set<std::string> taken;
  for (size_t i = 0; i < ports.size(); ++i) {
    ports[i].name = names[i];
    while (!taken.insert(ports[i].name).second) ports[i].name += fmt::format("_{}", i);
  }
}

ExportedModule ParseBareModule(std::string bytes) {
  ExportedModule bare{std::move(bytes)};
  const mlir::Module module = mlir::ReadModule(bare.module);
  const mlir::Region& main = module.Function("main");
  const auto add = [](Ports& ports, std::string_view usual, const mlir::Type& type) {
    if (type.kind != mlir::Type::Kind::kToken)
      ports.push_back(
          {fmt::format("{}_{}", usual, ports.size()), TensorType(type).dtype, type.shape});
  };
  std::map<int, const mlir::Type*> types;
  for (const auto& [id, type] : main.arguments) add(bare.inputs, "args", *(types[id] = type));
  for (const mlir::Operation& operation : main.operations) {
    for (const auto& [id, type] : operation.results) types[id] = type;
  }
  Require(!main.operations.empty(), "the function 'main' is empty");
  for (const int id : main.operations.back().operands) {
    Require(types.contains(id), "the function 'main' gives a value from outside");
    add(bare.outputs, "output", *types[id]);
  }
  return bare;
}

}  // namespace

bool LooksLikeExportedModule(std::string_view start) {
  return start.starts_with(mlir::kMagic) || (start.size() >= 8 && start[0] != 0 &&
                                             start.substr(1, 3) == std::string_view("\0\0\0", 3));
}

ExportedModule ParseExportedModule(std::string bytes) {
  if (bytes.starts_with(mlir::kMagic) || !LooksLikeExportedModule(bytes))
    return ParseBareModule(std::move(bytes));
  constexpr int kMostDepth = 64;
  const size_t size = std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  flatbuffers::Verifier verifier(
      reinterpret_cast<const uint8_t*>(bytes.data()), size, kMostDepth,
      static_cast<flatbuffers::uoffset_t>(std::min<size_t>(size / 4, kMaxArity)));
  Require(jax::VerifyExportedBuffer(verifier), "it is not a whole file of jax.export's");
  const jax::Exported& exported = *jax::GetExported(bytes.data());
  Require(exported.code() != nullptr && exported.input_tree() != nullptr, "it has no module");
  if (const int64_t devices =
          std::max<int64_t>(exported.devices(), exported.devices_before_version_3());
      devices > 1)
    throw Unimplemented("the function was exported for {} devices. Export it for one.", devices);

  ExportedModule result{
      {reinterpret_cast<const char*>(exported.code()->data()), exported.code()->size()},
      exported.calling_convention(),
      {},
      PortsOf(exported, exported.inputs(), exported.input_numbers()),
      PortsOf(exported, exported.outputs(), exported.output_numbers())};
  for (size_t i = 0; i < SizeOfList(exported.platforms()); ++i) {
    std::string& name = result.platforms.emplace_back(exported.platforms()->Get(i)->str());
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  }
  std::vector<std::string> names;
  // Its parts are the arguments with positions and those with names.
  for (size_t i = 0; i < SizeOfList(exported.input_tree()->children()); ++i)
    NameLeaves(exported.input_tree()->children()->Get(i), "", "args", names);
  Name(result.inputs, names);
  names.clear();
  NameLeaves(exported.output_tree(), "", "output", names);
  Name(result.outputs, names);
  for (ExportedModule::Port& input : result.inputs) input.is_used = false;
  for (size_t i = 0; i < SizeOfList(exported.used_inputs()); ++i) {
    const size_t used = exported.used_inputs()->Get(i);
    Require(used < result.inputs.size(), "there is no input {}", used);
    result.inputs[used].is_used = true;
  }
  return result;
}

}  // namespace ab
