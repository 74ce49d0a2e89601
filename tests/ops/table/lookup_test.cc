#include "base/file.h"
#include "framework/prepared.h"
#include "ops/table/table.h"
#include "support/testing.h"

namespace ab {
namespace {

Tensor Words(const std::vector<String>& words) { return Tensor::Vector(words); }
Tensor Ids(const Ints& ids) { return Tensor::Vector(ids); }

Tensor NewTable(std::string_view op, Attrs attrs = {}) {
  if (!attrs.Has("key_dtype")) attrs.Set("key_dtype", DType::kString);
  if (!attrs.Has("value_dtype")) attrs.Set("value_dtype", DType::kInt64);
  return RunOp(op, {}, std::move(attrs));
}

Tensor Find(const Tensor& table, const Tensor& keys) {
  return RunOp("LookupTableFindV2", {table, keys, Tensor::Scalar<int64_t>(-1)});
}

int64_t Size(const Tensor& table) { return RunOp("LookupTableSizeV2", {table}).ToInteger(); }

TEST(HashTable, IsFilledOnce) {
  const Tensor table = NewTable("HashTableV2");
  EXPECT_TRUE(
      Fails(Code::kFailedPrecondition, "not initialized", [&] { Find(table, Words({"a"})); }));
  RunOp("InitializeTableV2", {table, Words({"a", "b", "a"}), Ids({1, 2, 1})});
  RunOp("LookupTableImportV2", {table, Words({"a", "b"}), Ids({1, 2})});
  EXPECT_TRUE(
      Equal(Find(table, Words({"b", "", "a"}).Reshaped({3, 1})), Ids({2, -1, 1}).Reshaped({3, 1})));
  EXPECT_TRUE(Fails(Code::kFailedPrecondition, "initialized already", [&] {
    RunOp("InitializeTableV2", {table, Words({"c"}), Ids({3})});
  }));
  EXPECT_TRUE(Fails(Code::kUnimplemented, "static", [&] {
    RunOp("LookupTableInsertV2", {table, Words({"c"}), Ids({3})});
  }));
}

TEST(HashTable, RefusesWhatDoesNotSuitIt) {
  const Tensor table = NewTable("HashTableV2");
  EXPECT_TRUE(Fails(Code::kFailedPrecondition, "both the values 1 and 2", [&] {
    RunOp("InitializeTableV2", {table, Words({"a", "a"}), Ids({1, 2})});
  }));
  EXPECT_EQ(Size(table), 0);
  EXPECT_TRUE(
      Fails(Code::kInvalidArgument, "are string, not int64", [&] { Find(table, Ids({1})); }));
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "need the values int64[1]", [&] {
    RunOp("LookupTableImportV2", {table, Words({"a"}), Ids({1, 2})});
  }));
}

TEST(HashTable, IsSharedByNameBetweenBothForms) {
  const Attrs named = {{"shared_name", std::string("words")}};
  // A reference's type cannot be inferred from the resource that stands for it.
  const auto run_old_form = [&](std::string_view op, Attrs types, Tensor keys, Tensor values) {
    return RunOnce(Instantiate(GetOp(op), std::move(types)),
                   {NewTable("HashTable", named), std::move(keys), std::move(values)},
                   Environment::Sealed());
  };
  run_old_form("InitializeTable", {{"Tkey", DType::kString}, {"Tval", DType::kInt64}}, Words({"a"}),
               Ids({7}));
  EXPECT_TRUE(Equal(Find(NewTable("HashTableV2", named), Words({"a"})), Ids({7})));
  EXPECT_TRUE(
      Equal(run_old_form("LookupTableFind", {{"Tin", DType::kString}, {"Tout", DType::kInt64}},
                         Words({"a"}), Ids({0}))[0],
            Ids({7})));
  EXPECT_EQ(Size(NewTable("HashTableV2")), 0);
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "another type",
                    [&] { NewTable("MutableHashTableV2", named); }));
}

TEST(MutableHashTable, InsertsRemovesAndExports) {
  const Tensor table = NewTable("MutableHashTableV2");
  RunOp("LookupTableInsertV2", {table, Words({"a", "b"}), Ids({1, 2})});
  RunOp("LookupTableInsertV2", {table, Words({"c", "b", "d"}), Ids({3, 20, 4})});
  RunOp("LookupTableRemoveV2", {table, Words({"a", "absent", "c"})});
  const Tensor all = Words({"a", "b", "c", "d"});
  EXPECT_TRUE(
      Equal(RunOp("LookupTableFindV2", {table, all, Ids({-1, -2, -3, -4})}), Ids({-1, 20, -3, 4})));
  const std::vector<Tensor> exported = RunOpAll(
      "LookupTableExportV2", {table}, {{"Tkeys", DType::kString}, {"Tvalues", DType::kInt64}});
  EXPECT_TRUE(Equal(exported[0], Words({"d", "b"})));
  EXPECT_TRUE(Equal(exported[1], Ids({4, 20})));
  RunOp("LookupTableImportV2", {table, Words({"c"}), Ids({5})});
  EXPECT_TRUE(Equal(Find(table, all), Ids({-1, -1, 5, -1})));
}

TEST(MutableHashTable, IsCopiedForAReplica) {
  const Tensor table = NewTable("MutableHashTableV2");
  RunOp("LookupTableInsertV2", {table, Words({"a"}), Ids({1})});
  const Tensor mirror = Tensor::OfObject(DType::kResource, table.object<Table>().Mirror());
  RunOp("LookupTableRemoveV2", {table, Words({"a"})});
  EXPECT_TRUE(Equal(Find(mirror, Words({"a"})), Ids({1})));
}

TEST(MutableHashTableOfTensors, HoldsRows) {
  const Tensor table = NewTable("MutableHashTableOfTensorsV2", {{"value_shape", Shape{2}}});
  RunOp("LookupTableInsertV2", {table, Words({"a", "b"}), Iota({2, 2}, DType::kInt64)});
  EXPECT_TRUE(Equal(RunOp("LookupTableFindV2", {table, Words({"b", "c"}), Ids({8, 9})}),
                    Ids({2, 3, 8, 9}).Reshaped({2, 2})));
}

Tensor TableFromText(std::string_view text, int64_t key_index, int64_t value_index,
                     Attrs attrs = {}) {
  const TemporaryFolder folder;
  WriteFileAtomically(folder.At("words"), text);
  Tensor table = NewTable("HashTableV2");
  attrs.Set("key_index", key_index);
  attrs.Set("value_index", value_index);
  RunOp("InitializeTableFromTextFileV2", {table, Tensor::Scalar<String>(folder / "words")}, attrs);
  return table;
}

TEST(InitializeTableFromTextFile, ReadsLinesAndFields) {
  const Tensor words = Words({"a", "b c", "d"});
  EXPECT_TRUE(Equal(Find(TableFromText("a\r\nb c\nd", -2, -1, {{"offset", int64_t{2}}}), words),
                    Ids({2, 3, 4})));
  EXPECT_TRUE(Equal(
      Find(TableFromText("5\ta\n6\tb c\tx\n7\td\n", 1, 0, {{"vocab_size", int64_t{2}}}), words),
      Ids({5, 6, -1})));
}

TEST(InitializeTableFromTextFile, NamesTheBadLine) {
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "line 2: it is empty",
                    [] { TableFromText("a\n\nb", -2, -1); }));
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "line 2: it has 1 fields",
                    [] { TableFromText("a\t1\nb", 0, 1); }));
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "vocab_size is 3", [] {
    TableFromText("a\n", -2, -1, {{"vocab_size", int64_t{3}}});
  }));
}

TEST(AnonymousTables, AreNewEachTime) {
  for (const char* op :
       {"AnonymousHashTable", "AnonymousMutableHashTable", "AnonymousMutableHashTableOfTensors"}) {
    const Tensor table = NewTable(op);
    RunOpAll("LookupTableImportV2", {table, Words({"a"}), Ids({7})});
    EXPECT_TRUE(Equal(Find(table, Words({"a", "b"})), Ids({7, -1})));
    EXPECT_EQ(Size(NewTable(op)), 0);
  }
}

}  // namespace
}  // namespace ab
