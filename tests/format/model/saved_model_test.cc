#include "format/model/saved_model.h"

#include "base/file.h"
#include "format/bytes/wire.h"
#include "format/checkpoint/checkpoint.h"
#include "format/model/object_graph.h"
#include "format/proto/text_format.h"
#include "support/testing.h"

namespace ab {
namespace {

constexpr std::string_view kModel = R"(
  saved_model_schema_version: 1
  meta_graphs {
    meta_info_def { tags: "train" tags: "gpu" tensorflow_version: "1.15" }
    collection_def { key: "legacy_init_op" value { node_list { value: "tables" } } }
    collection_def { key: "saved_model_assets" value { any_list { value {
      [type.googleapis.com/tensorflow.AssetFileDef] { tensor_info { name: "c:0" } filename: "a.txt" }
    } } } }
  }
  meta_graphs {
    meta_info_def { tags: "serve" }
    graph_def {
      node { name: "x" op: "Placeholder" }
      node { name: "w" op: "VarHandleOp" }
      node { name: "b" op: "VarHandleOp" }
      node { name: "call" op: "StatefulPartitionedCall" input: ["x", "w:0", "b", "^x"]
             attr { key: "f" value { func { name: "serve" } } } }
    }
    saver_def { filename_tensor_name: "file:0" restore_op_name: "restore" version: V2 }
    signature_def { key: "__saved_model_init_op" value {
      outputs { key: "__saved_model_init_op" value { name: "init" } } } }
    signature_def { key: "predict" value {
      inputs { key: "x" value { name: "x:0" dtype: DT_FLOAT tensor_shape { dim { size: -1 } } } }
      outputs { key: "y" value { coo_sparse {
        values_tensor_name: "v:0" indices_tensor_name: "i:0" dense_shape_tensor_name: "s:0" } } }
    } }
    asset_file_def { tensor_info { name: "words:0" } filename: "words.txt" }
    object_graph_def { concrete_functions { key: "serve" value { bound_inputs: [2, 1] } } }
  })";

void WriteBinaryModel(const TemporaryFolder& folder, std::string_view text = kModel) {
  WriteFileAtomically(folder.At("saved_model.pb"), SavedModelTextToBinary(text));
}

TEST(ReadSavedModel, FindsWhatRunningItNeeds) {
  const TemporaryFolder folder;
  WriteBinaryModel(folder);
  const SavedModel model = ReadSavedModel(folder.path(), {"serve"});
  EXPECT_EQ(model.graph.nodes.size(), 4U);
  EXPECT_EQ(model.init_op, "init");
  EXPECT_EQ(model.saver->restore_op, "restore");
  EXPECT_EQ(model.checkpoint_prefix, "");
  EXPECT_EQ(model.assets.at(0).path, folder / "assets/words.txt");
  ASSERT_EQ(model.signatures.size(), 1U);
  const SignatureDef& signature = model.signatures.at("predict");
  EXPECT_EQ(signature.inputs.at("x").shape, Shape{kUnknown});
  EXPECT_EQ(signature.outputs.at("y").components, (std::vector<std::string>{"i:0", "v:0", "s:0"}));
  EXPECT_EQ(ParseGraphDef(FindField(model.meta_graph, 2)).nodes.size(), 4U);
}

TEST(ReadSavedModel, ReadsTextAndTF1Collections) {
  const TemporaryFolder folder;
  WriteFileAtomically(folder.At("saved_model.pbtxt"), kModel);
  EXPECT_EQ(ReadSavedModelTags(folder.path()).size(), 2U);
  const SavedModel model = ReadSavedModel(folder.path(), {"gpu", "train"});
  EXPECT_EQ(model.init_op, "tables");
  EXPECT_FALSE(model.saver);
  EXPECT_EQ(model.assets.at(0).tensor, "c:0");
  EXPECT_EQ(model.assets.at(0).path, folder / "assets/a.txt");
}

TEST(ReadSavedModel, GivesTheCauseAndTheRemedy) {
  const TemporaryFolder folder;
  const auto fails = [](const std::string& path, Code code, std::string_view message) {
    return Fails(code, message, [&] { ReadSavedModel(path, {"train"}); });
  };
  EXPECT_TRUE(fails(folder / "absent", Code::kNotFound, "does not exist"));
  EXPECT_TRUE(fails(folder.path(), Code::kNotFound, "neither saved_model.pb"));
  CreateFolders(folder.At("1"));
  WriteFileAtomically(folder.At("1/saved_model.pb"), SavedModelTextToBinary(kModel).substr(0, 300));
  EXPECT_TRUE(fails(folder.path(), Code::kNotFound, "Did you mean '" + folder / "1"));
  EXPECT_TRUE(fails(folder / "1", Code::kDataLoss, "cut short"));
  WriteBinaryModel(folder);
  EXPECT_TRUE(fails(folder.path(), Code::kNotFound, "It has {gpu, train} and {serve}"));
  EXPECT_TRUE(fails(folder / "saved_model.pb", Code::kNotFound, "Give the folder"));
  WriteFileAtomically(folder.At("saved_model.pb"), "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_TRUE(fails(folder.path(), Code::kDataLoss, "git lfs pull"));
}

TEST(ReadSavedModel, KeepsAssetsInsideTheirFolder) {
  const TemporaryFolder folder;
  for (const char* name : {"..", "../other", "a/../../other", "/other"}) {
    WriteBinaryModel(folder,
                     fmt::format("meta_graphs {{ asset_file_def {{ filename: '{}' }} }}", name));
    EXPECT_TRUE(Fails(Code::kDataLoss, "outside", [&] { ReadSavedModel(folder.path(), {}); }));
  }
}

TEST(CheckpointKeysOfVariables, FollowsWhatAFunctionCaptured) {
  const TemporaryFolder folder;
  WriteBinaryModel(folder);
  EXPECT_TRUE(CheckpointKeysOfVariables(ReadSavedModel(folder.path(), {"serve"})).empty());

  std::string objects;
  AppendField(objects, 1, "");
  for (const char* key : {"bias", "kernel"}) {
    std::string attribute;
    AppendField(attribute, 1, "VARIABLE_VALUE");
    AppendField(attribute, 3, key);
    std::string object;
    AppendField(object, 2, attribute);
    AppendField(objects, 1, object);
  }
  WriteCheckpoint(
      folder.At("variables/variables"),
      std::vector<NamedTensor>{{"_CHECKPOINTABLE_OBJECT_GRAPH", Tensor::Scalar<String>(objects)}});
  SavedModel model = ReadSavedModel(folder.path(), {"serve"});
  model.graph = {};  // As it is once it has been imported.
  EXPECT_EQ(CheckpointKeysOfVariables(model),
            (std::map<std::string, std::string>{{"w", "kernel"}, {"b", "bias"}}));
}

}  // namespace
}  // namespace ab
