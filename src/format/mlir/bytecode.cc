// MLIR's bytecode is a version, a producer and then sections, in any order:
//
//   strings      the names and texts that all others refer to
//   dialects     and their ops
//   encodings    of attributes and types, with their sizes in a section of their own
//   properties   each operation's own attributes, from version 5 on
//   operations   a tree of operations, regions and blocks
#include <algorithm>
#include <array>

#include "base/limits.h"
#include "format/mlir/tables.h"
#include "format/mlir/vhlo.h"

namespace ab::mlir {
namespace {

enum Version : uint8_t {
  kDialectVersions = 1,
  kRegionsInSections,
  kOrdersOfUses,
  kOptionalLocations,
  kNativeProperties,
  kNewest
};

enum Section : uint8_t {
  kStrings,
  kDialects,
  kEncodings,
  kSizes,
  kOperations,
  kPropertyLists = 8,
  kSections
};

enum Has : uint8_t {
  kHasAttributes = 1,
  kHasResults = 2,
  kHasOperands = 4,
  kHasSuccessors = 8,
  kHasRegions = 16,
  kHasOrders = 32,
  kHasProperties = 64
};

std::pair<int, std::string_view> TakeSection(Cursor& in, const char* file) {
  const uint8_t head = in.U8();
  const uint64_t size = in.Unsigned();
  if ((head & 0x80) != 0) {
    const uint64_t alignment = in.Unsigned();
    Require(std::has_single_bit(alignment), "a section is aligned to {}", alignment);
    in.Take(-static_cast<uint64_t>(in.Take(0).data() - file) & (alignment - 1));
  }
  return {head & 0x7f, in.Take(size)};
}

class Reader {
 public:
  using Sections = std::array<std::string_view, kSections>;

  Reader(Module& module, const char* file, uint64_t version, const Sections& sections)
      : module_(module), file_(file), version_(version), tables_(module, sections[kStrings]) {
    const std::vector<std::string_view> dialects = ReadDialects(Cursor(sections[kDialects]));
    tables_.Index(dialects, sections[kSizes], sections[kEncodings]);
    Cursor in(sections[kPropertyLists]);
    properties_.resize(in.remaining() == 0 ? 0 : in.Count());
    for (std::string_view& list : properties_) list = in.Blob();
  }

  Region ReadAll(Cursor in) {
    Scope scope;
    return ReadBlock(in, scope, 0);
  }

 private:
  // Operands count from the start of the innermost region that sees nothing outside itself. Each
  // region takes as many numbers as it has values.
  struct Scope {
    std::vector<int> ids;  // -1 until the value is defined.
    size_t next = 0;
  };

  std::vector<std::string_view> ReadDialects(Cursor in) {
    std::vector<std::string_view> dialects(in.Count());
    for (std::string_view& name : dialects) {
      const auto [index, has_version] =
          version_ >= kDialectVersions ? in.WithFlag() : Cursor::Flagged{in.Unsigned(), false};
      name = tables_.String(index);
      if (has_version) TakeSection(in, file_);
    }
    if (version_ >= kOptionalLocations) in.Unsigned();  // How many ops follow.
    constexpr size_t kMostOps = 4096;
    constexpr size_t kLongestName = 256;
    while (in.remaining() > 0) {
      const std::string_view dialect = At(dialects, in.Unsigned(), "dialect");
      for (size_t count = in.Count(); count > 0; --count) {
        const std::string_view name =
            tables_.String(version_ >= kNativeProperties ? in.WithFlag().value : in.Unsigned());
        Require(ops_.size() < kMostOps && dialect.size() + name.size() < kLongestName,
                "its list of ops is too long");
        ops_.push_back(dialect == "vhlo"
                           ? DescribeVhloOp(name)
                           : VhloOp{module_.names.emplace_back(fmt::format("{}.{}", dialect, name)),
                                    true,
                                    {}});
      }
    }
    return dialects;
  }

  Definition Define(Scope& scope, uint64_t type) {
    At(scope.ids, scope.next++, "room for value") = next_id_;
    return {next_id_++, tables_.TypeAt(type)};
  }

  // The order in which values are used matters only to a compiler.
  static void SkipOrders(Cursor& in, size_t values) {
    for (size_t lists = values > 1 ? in.Count() : 1; lists > 0; --lists) {
      if (values > 1) in.Unsigned();
      for (size_t uses = in.Counted(in.WithFlag().value); uses > 0; --uses) in.Unsigned();
    }
  }

  Region ReadRegion(Cursor& in, Scope& scope, int depth) {
    const uint64_t blocks = in.Unsigned();
    if (blocks == 0) return {};
    Require(blocks == 1, "a region has {} blocks", blocks);
    const size_t size = scope.ids.size();
    const size_t next = std::exchange(scope.next, size);
    const size_t values = in.Count();
    Require((reserved_ += values) <= kMaxModuleOperations * 4, "it has more than {} values",
            kMaxModuleOperations * 4);
    scope.ids.resize(size + values, -1);
    Region region = ReadBlock(in, scope, depth);
    scope.ids.resize(size);
    scope.next = next;
    return region;
  }

  Region ReadBlock(Cursor& in, Scope& scope, int depth) {
    Require(depth <= kMaxFunctionDepth, "regions are nested more than {} deep", kMaxFunctionDepth);
    Region block;
    const auto [operations, has_arguments] = in.WithFlag();
    for (size_t count = has_arguments ? in.Count() : 0; count > 0; --count) {
      const auto [type, has_location] =
          version_ >= kOptionalLocations ? in.WithFlag() : Cursor::Flagged{in.Unsigned(), true};
      if (has_location) in.Unsigned();
      block.arguments.push_back(Define(scope, type));
    }
    if (has_arguments && version_ >= kOrdersOfUses && in.U8() != 0)
      SkipOrders(in, block.arguments.size());
    for (size_t count = in.Counted(operations); count > 0; --count)
      block.operations.push_back(ReadOperation(in, scope, depth));
    return block;
  }

  Operation ReadOperation(Cursor& in, Scope& scope, int depth) {
    Require(++operations_ <= kMaxModuleOperations, "it has more than {} operations",
            kMaxModuleOperations);
    const VhloOp& op = At(ops_, in.Unsigned(), "op");
    const uint8_t has = in.U8();
    Operation operation{op.name, op.is_known, tables_.AttributeAt(in.Unsigned())->bytes};
    if ((has & kHasAttributes) != 0) operation.attributes = tables_.AttributeAt(in.Unsigned());
    if ((has & kHasProperties) != 0) {
      Cursor list(At(properties_, in.Unsigned(), "list of properties"));
      for (const std::string_view name : op.properties)
        operation.properties.emplace_back(name, tables_.AttributeAt(list.Unsigned()));
    }
    std::vector<uint64_t> types((has & kHasResults) != 0 ? in.Count() : 0);
    for (uint64_t& type : types) type = in.Unsigned();
    operation.operands.resize((has & kHasOperands) != 0 ? in.Count() : 0);
    for (int& operand : operation.operands) {
      operand = At(scope.ids, in.Unsigned(), "value");
      Require(operand >= 0, "a value is used before it is defined");
    }
    Require((has & kHasSuccessors) == 0, "an operation jumps to another block");
    if ((has & kHasOrders) != 0) SkipOrders(in, types.size());
    for (const uint64_t type : types) operation.results.push_back(Define(scope, type));
    if ((has & kHasRegions) != 0) operation.regions = ReadRegions(in, scope, depth + 1);
    return operation;
  }

  std::vector<Region> ReadRegions(Cursor& in, Scope& outer, int depth) {
    const auto [count, is_isolated] = in.WithFlag();
    const bool has_section = is_isolated && version_ >= kRegionsInSections;
    Cursor section(has_section ? TakeSection(in, file_).second : std::string_view());
    Cursor& from = has_section ? section : in;
    Scope own;
    std::vector<Region> regions;
    for (size_t left = from.Counted(count); left > 0; --left)
      regions.push_back(ReadRegion(from, is_isolated ? own : outer, depth));
    return regions;
  }

  Module& module_;
  const char* file_;
  uint64_t version_;
  Tables tables_;
  std::vector<VhloOp> ops_;
  std::vector<std::string_view> properties_;
  int next_id_ = 0;
  int64_t operations_ = 0;
  int64_t reserved_ = 0;
};

void KeepFunctions(Region top, Module& module) {
  Require(top.operations.size() == 1 && top.operations[0].regions.size() == 1,
          "it holds no module");
  for (Operation& operation : top.operations[0].regions[0].operations) {
    if (operation.name == "func.func")
      throw Unimplemented(
          "the module is plain MLIR, which changes between versions. Write it with "
          "jax.export, or stablehlo-translate --serialize.");
    if (operation.name != "func") continue;
    if (!operation.is_known)
      throw Unimplemented("the functions of {} are newer than this release", module.producer);
    Require(operation.Find("sym_name") != nullptr && operation.regions.size() == 1,
            "a function has no name or no body");
    module.functions.push_back(std::move(operation));
  }
  std::ranges::sort(module.functions, {},
                    [](const Operation& function) { return function.Find("sym_name")->bytes; });
}

}  // namespace

Module ReadModule(std::string_view bytes) {
  if (!bytes.starts_with(kMagic))
    throw Unimplemented(
        "the module is not MLIR's bytecode. If it is text, convert it with "
        "stablehlo-translate --serialize.");
  Module module;
  Cursor in(bytes.substr(kMagic.size()));
  const uint64_t version = in.Unsigned();
  const std::string_view rest = bytes.substr(bytes.size() - in.remaining());
  module.producer = in.Take(rest.find('\0'));
  in.U8();
  if (version > kNewest)
    throw Unimplemented("{} wrote version {} of MLIR's bytecode, and the newest that we read is {}",
                        module.producer, version, static_cast<int>(kNewest));
  Reader::Sections sections;
  while (in.remaining() > 0) {
    const auto [id, section] = TakeSection(in, bytes.data());
    At(sections, id, "kind of section") = section;
  }
  KeepFunctions(
      Reader(module, bytes.data(), version, sections).ReadAll(Cursor(sections[kOperations])),
      module);
  return module;
}

}  // namespace ab::mlir
