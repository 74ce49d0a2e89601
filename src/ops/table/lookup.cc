// Ops on lookup tables.
#include "framework/handle_forms.h"
#include "ops/table/table.h"
#include "ops/table/vocabulary.h"

namespace ab {
namespace {

Table::Type TableTypeOf(const Attrs& attrs, bool is_mutable, const Shape& value_shape) {
  Table::Type type = {attrs.GetType("key_dtype"), attrs.GetType("value_dtype"), value_shape,
                      is_mutable};
  if (!(kInteger | DTypeSet{DType::kString}).contains(type.key)) {
    throw NotFound("there is no kernel for {} keys. Use integers or strings.", type.key);
  }
  Require(value_shape.is_complete(), "value_shape must be known, not {}", value_shape);
  return type;
}

Kernel PrepareHandle(const Site& site, bool is_mutable, const Shape& value_shape) {
  const Attrs& attrs = site.attrs();
  return [type = TableTypeOf(attrs, is_mutable, value_shape),
          container = attrs.GetString("container"),
          name = SharedOrNodeNameOf(site.instance())](Call& call) {
    std::shared_ptr<Table> table =
        call.environment().resources->FindOrCreate<Table>(container, name, [&] {
          return std::make_shared<Table>(name == Resources::kAnonymous ? "anonymous" : name, type);
        });
    Require(table->type() == type, "'{}' names a table of another type, from {} to {}", name,
            table->type().key, table->type().value);
    call.SetOutput(0, Tensor::OfObject(DType::kResource, std::move(table)));
  };
}

Op DefineHandle(const std::string& name, const std::string& more_attrs,
                const std::function<Kernel(const Site&)>& prepare) {
  return DefineBothForms(
      name,
      "() -> (table_handle: $) where container: string = ''; shared_name: string = ''; "
      "use_node_name_sharing: bool = false; key_dtype: type; value_dtype: type" +
          more_attrs,
      Effect::kReads, [&](Op op) { op.Shape(ScalarShape).AllocatesOutputs().Prepare(prepare); });
}

const Op kHashTable =
    DefineHandle("HashTable", "", [](const Site& site) { return PrepareHandle(site, false, {}); });

const Op kMutableHashTable = DefineHandle(
    "MutableHashTable", "", [](const Site& site) { return PrepareHandle(site, true, {}); });

const Op kMutableHashTableOfTensors =
    DefineHandle("MutableHashTableOfTensors", "; value_shape: shape = []", [](const Site& site) {
      return PrepareHandle(site, true, site.attrs().GetShape("value_shape"));
    });

Op DefineAnonymous(const std::string& name, bool is_mutable, bool has_value_shape) {
  return Define(name + "() -> (table_handle: resource) where key_dtype: type; value_dtype: type" +
                (has_value_shape ? "; value_shape: shape = []" : ""))
      .Stateful()
      .Shape(ScalarShape)
      .AllocatesOutputs()
      .Prepare([=](const Site& site) -> Kernel {
        const Shape shape = has_value_shape ? site.attrs().GetShape("value_shape") : Shape();
        return [type = TableTypeOf(site.attrs(), is_mutable, shape)](Call& call) {
          call.SetOutput(
              0, Tensor::OfObject(DType::kResource, std::make_shared<Table>("anonymous", type)));
        };
      });
}

const Op kAnonymousHashTable = DefineAnonymous("AnonymousHashTable", false, false);
const Op kAnonymousMutableHashTable = DefineAnonymous("AnonymousMutableHashTable", true, false);
const Op kAnonymousMutableHashTableOfTensors =
    DefineAnonymous("AnonymousMutableHashTableOfTensors", true, true);

Table& TableOf(const Call& call) { return call.input(0).object<Table>(); }

Table& StaticTableOf(const Call& call) {
  Table& table = TableOf(call);
  Require(!table.type().is_mutable, "a mutable table is not initialized. Use LookupTableImportV2.");
  return table;
}

void InitializeFromFile(Call& call) {
  Table& table = StaticTableOf(call);
  if (table.is_initialized()) return;
  const Attrs& attrs = call.attrs();
  const auto [keys, values] =
      ReadVocabulary(call.PathIn(1), {.key = {table.type().key, attrs.GetInt("key_index")},
                                      .value = {table.type().value, attrs.GetInt("value_index")},
                                      .delimiter = attrs.GetString("delimiter").front(),
                                      .first_line_number = attrs.GetInt("offset"),
                                      .size = attrs.GetInt("vocab_size")});
  table.Import(keys, values);
}

const Op kInitializeTable = DefineBothForms(
    "InitializeTable",
    "(table_handle: $, keys: Tkey, values: Tval) -> () where Tkey: type; Tval: type",
    Effect::kWrites, [](Op op) {
      op.Shape([](Inference& c) { Merge(c.shape(1, 1), c.shape(2, 1)); });
      op.Kernel([](Call& call) { StaticTableOf(call).Import(call.input(1), call.input(2)); });
    });

const Op kInitializeTableFromTextFile = DefineBothForms(
    "InitializeTableFromTextFile",
    "(table_handle: $, filename: string) -> () where key_index: int >= -2; "
    "value_index: int >= -2; vocab_size: int >= -1 = -1; delimiter: string = '\t'; offset: int = 0",
    Effect::kWrites, [](Op op) {
      op.Shape([](Inference& c) {
        const std::string& delimiter = c.attrs().GetString("delimiter");
        Require(delimiter.size() == 1, "the delimiter must be one byte, not '{}'", delimiter);
        c.shape(1, 0);
      });
      op.UsesFiles().Kernel(InitializeFromFile);
    });

// Only the table knows its values' shape, but a scalar default shows that they are scalars.
const Op kLookupTableFind =
    DefineBothForms("LookupTableFind",
                    "(table_handle: $, keys: Tin, default_value: Tout) -> (values: Tout) "
                    "where Tin: type; Tout: type",
                    Effect::kReads, [](Op op) {
                      op.Shape([](Inference& c) {
                        if (c.shape(2).is_scalar()) c.SetShape(0, c.partial_shape(1));
                      });
                      op.AllocatesOutputs().Kernel([](Call& call) {
                        call.SetOutput(0, TableOf(call).Find(call.input(1), call.input(2)));
                      });
                    });

const Op kLookupTableSize = DefineBothForms(
    "LookupTableSize", "(table_handle: $) -> (size: int64)", Effect::kReads, [](Op op) {
      op.Shape(ScalarShape).Kernel([](Call& call) {
        call.output(0).scalar<int64_t>() = TableOf(call).size();
      });
    });

const Op kLookupTableExport = DefineBothForms(
    "LookupTableExport",
    "(table_handle: $) -> (keys: Tkeys, values: Tvalues) where Tkeys: type; Tvalues: type",
    Effect::kReads, [](Op op) {
      op.Shape([](Inference& c) { c.SetShape(0, {kUnknown}); });
      op.AllocatesOutputs().Kernel([](Call& call) {
        auto [keys, values] = TableOf(call).Export();
        call.SetOutput(0, std::move(keys));
        call.SetOutput(1, std::move(values));
      });
    });

constexpr const char* kWriteEntries =
    "(table_handle: $, keys: Tin, values: Tout) -> () where Tin: type; Tout: type";

const Op kLookupTableImport =
    DefineBothForms("LookupTableImport", kWriteEntries, Effect::kWrites, [](Op op) {
      op.Kernel([](Call& call) { TableOf(call).Import(call.input(1), call.input(2)); });
    });

const Op kLookupTableInsert =
    DefineBothForms("LookupTableInsert", kWriteEntries, Effect::kWrites, [](Op op) {
      op.Kernel([](Call& call) { TableOf(call).Insert(call.input(1), call.input(2)); });
    });

const Op kLookupTableRemoveV2 =
    Define("LookupTableRemoveV2(table_handle: resource, keys: Tin) -> () where Tin: type")
        .Stateful()
        .Kernel([](Call& call) { TableOf(call).Remove(call.input(1)); });

}  // namespace
}  // namespace ab
