// Graphs from before TensorFlow 2: frozen ones, and the modules of its Hub.
#include "api/models.h"

namespace anabranch {
namespace {

std::string TableFromXToY() {
  const std::string types = TypeAttr("Tin", "DT_STRING") + TypeAttr("Tout", "DT_FLOAT");
  return BareNode("x", "Placeholder", {}, TypeAttr("dtype", "DT_STRING")) +
         BareNode("table", "HashTableV2", {},
                  TypeAttr("key_dtype", "DT_STRING") + TypeAttr("value_dtype", "DT_FLOAT")) +
         ConstNode("keys", "DT_STRING", {2}, "string_val: 'a' string_val: 'b'") +
         ConstNode("values", "DT_FLOAT", {2}, "float_val: 1 float_val: 2") +
         ConstNode("other", "DT_FLOAT", {}, "float_val: -1") +
         BareNode("fill", "LookupTableImportV2", {"table", "keys", "values"}, types) +
         BareNode("y", "LookupTableFindV2", {"table", "x", "other"}, types);
}

Floats LookUp(const Model& model) {
  return Values(model.signature().Run({{"x", Tensor::Of<std::string>({2}, {"b", "c"})}}).at("y"));
}

TEST(FrozenGraph, HasItsTablesFilled) {
  const Folder folder;
  const Model model(folder.Write("table.pbtxt", TableFromXToY()));
  EXPECT_EQ(LookUp(model), (Floats{2, -1}));
  model.Save(folder / "saved");
  EXPECT_EQ(LookUp(Model(folder / "saved")), (Floats{2, -1}));
}

TEST(FrozenGraph, DoesNotLoseAnOutputOfAnOpThatIsMissing) {
  const Folder folder;
  const std::string start = Node("x", "Placeholder") + Node("y", "NoSuchOp", {"x"});
  for (const std::string& more : {std::string(), Node("z", "Neg", {"x"})}) {
    const Signature signature = Model(folder.Write("graph.pbtxt", start + more)).signature();
    EXPECT_TRUE(Fails(TF_UNIMPLEMENTED, "NoSuchOp", [&] { signature.Run({{"x", Vector({1})}}); }));
  }
}

TEST(FrozenGraph, TakesATensorInPlaceOfItsQueue) {
  const Folder folder;
  const std::string path = folder.Write("graph.pbtxt", Node("queue", "NoSuchQueue") +
                                                           Node("batch", "Identity", {"queue"}) +
                                                           Node("y", "Neg", {"batch"}));
  const Signature signature = Model(path, {.inputs = {"batch"}}).signature();
  EXPECT_EQ(Values(signature.Run({{"batch", Vector({1, 2})}}).at("y")), (Floats{-1, -2}));
  EXPECT_TRUE(Fails(TF_NOT_FOUND, "nowhere", [&] { Model(path, {.inputs = {"nowhere"}}); }));
}

TEST(HubModule, HasNoTagsAndNamesItsInitializersInACollection) {
  const Folder folder;
  const std::string graph =
      "graph_def { " + TableFromXToY() +
      " } collection_def { key: 'table_initializer' value { node_list { value: 'fill' } } } "
      "signature_def { key: 'default' value { inputs { key: 'x' value { name: 'x:0' } } "
      "outputs { key: 'y' value { name: 'y:0' } } } } signature_def { key: 'other' value {} }";
  folder.Write("saved_model.pbtxt",
               "meta_graphs { meta_info_def { tags: 'train' } } meta_graphs { " + graph + " }");
  EXPECT_EQ(LookUp(Model(folder / "")), (Floats{2, -1}));
}

TEST(ExportedDetector, HasItsModelInASubFolder) {
  const Folder folder;
  std::filesystem::create_directories(folder / "detector/checkpoint");
  folder.Write("detector/pipeline.config", "model {}");
  std::filesystem::copy(kDigits + "model", folder / "detector/saved_model",
                        std::filesystem::copy_options::recursive);
  ASSERT_EQ(std::system(("cd " + folder / "" + " && tar czf detector.tar.gz detector").c_str()), 0);
  for (const char* path : {"detector", "detector.tar.gz"})
    EXPECT_EQ(Model(folder / path).signature().inputs()[0].name, "pixels");
}

}  // namespace
}  // namespace anabranch
