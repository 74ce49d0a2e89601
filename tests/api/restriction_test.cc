// Every way to run a model's ops, against every op that touches files.
#include <filesystem>
#include <map>

#include "api/models.h"
#include "api/session.h"
#include "support/file_ops.h"

namespace anabranch {
namespace {

const std::string kOfStrings =
    "attr { key: 'output_types' value { list { type: DT_STRING } } } "
    "attr { key: 'output_shapes' value { list { shape {} } } } ";

// The node `name` is the path x with this after it.
std::string PathNodes(const std::string& name, const std::string& suffix) {
  return ConstNode(name + "_suffix", "DT_STRING", {}, "string_val: '" + suffix + "'") +
         BareNode(name, "Add", {"x", name + "_suffix"}, TypeAttr("T", "DT_STRING"));
}

// The node y is the first element of the data set `file`.
std::string NodesThatPull() {
  return ConstNode("count", "DT_INT64", {}, "int64_val: 1") +
         BareNode("first", "TakeDataset", {"file", "count"}, kOfStrings) +
         BareNode("y", "DatasetToSingleElement", {"first"}, kOfStrings);
}

// The node y has the op run on the path x.
std::string NodesAround(const FileOp& op) {
  const std::string text = TypeAttr("T", "DT_STRING");
  const std::string table =
      TypeAttr("key_dtype", "DT_STRING") + TypeAttr("value_dtype", "DT_INT64");
  return BareNode("x", "Placeholder", {}, TypeAttr("dtype", "DT_STRING")) +
         BareNode("path", "Identity", {"x"}, text) +
         BareNode("paths", "Pack", {"x"}, text + "attr { key: 'N' value { i: 1 } }") +
         ConstNode("word", "DT_STRING", {}, "string_val: 'w'") +
         ConstNode("words", "DT_STRING", {1}, "string_val: 'w'") +
         ConstNode("blank", "DT_STRING", {}, "string_val: ''") +
         ConstNode("blanks", "DT_STRING", {1}, "string_val: ''") +
         BareNode("table", "HashTableV2", {}, table) +
         BareNode("table_ref", "HashTable", {}, table) + PathNodes("folder", ".logs") +
         PathNodes("records", ".records") + ConstNode("one", "DT_INT64", {}, "int64_val: 1") +
         ConstNode("zeros", "DT_INT64", {1}, "int64_val: 0") +
         ConstNode("small", "DT_INT32", {}, "int_val: 1") +
         BareNode("writer", "SummaryWriter", {}, "") +
         BareNode("file", op.name, op.inputs, op.attrs) +
         (op.is_dataset ? NodesThatPull()
                        : BareNode("y", "Identity",
                                   op.has_output ? std::vector<std::string>{"file"}
                                                 : std::vector<std::string>{"x", "^file"},
                                   text));
}

struct Subject {
  Model LoadModel() const { return Model(folder, {.is_restricted = is_restricted}); }
  SessionOptions Options() const {
    SessionOptions options(TF_NewSessionOptions());
    AB_SessionOptionsSetRestricted(options.get(), is_restricted);
    detail::Call(TF_SetConfig, options.get(), "", 0);
    return options;
  }

  std::string folder;
  bool is_restricted;
  Tensor path;
};

void ThroughAPartialRun(const Subject& subject) {
  const CSession session(subject.folder, subject.Options().get());
  const TF_Output x = session.Find("x");
  const TF_Output y = session.Find("y");
  const char* name = nullptr;
  detail::Call(TF_SessionPRunSetup, session.get(), &x, 1, &y, 1, nullptr, 0, &name);
  const std::unique_ptr<const char, void (*)(const char*)> handle(name, TF_DeletePRunHandle);
  TF_Tensor* const input = subject.path.get();
  TF_Tensor* output = nullptr;
  detail::Call(TF_SessionPRun, session.get(), name, &x, &input, 1, &y, &output, 1, nullptr, 0);
  TF_DeleteTensor(output);
}

void ThroughADeprecatedSession(const Subject& subject, bool in_steps) {
  const std::string graph =
      detail::CallForText(TF_GraphToGraphDef, CSession(subject.folder).graph());
  const std::shared_ptr<TF_DeprecatedSession> session(
      detail::Call(TF_NewDeprecatedSession, subject.Options().get()),
      [](TF_DeprecatedSession* owned) { detail::Call(TF_DeleteDeprecatedSession, owned); });
  detail::Call(TF_ExtendGraph, session.get(), graph.data(), graph.size());
  const char* x = "x";
  const char* y = "y";
  TF_Tensor* input = subject.path.get();
  TF_Tensor* output = nullptr;
  if (in_steps) {
    const char* name = nullptr;
    detail::Call(TF_PRunSetup, session.get(), &x, 1, &y, 1, nullptr, 0, &name);
    const std::unique_ptr<const char, void (*)(const char*)> handle(name, TF_DeletePRunHandle);
    detail::Call(TF_PRun, session.get(), name, &x, &input, 1, &y, &output, 1, nullptr, 0);
  } else {
    detail::Call(TF_Run, session.get(), nullptr, &x, &input, 1, &y, &output, 1, nullptr, 0,
                 nullptr);
  }
  TF_DeleteTensor(output);
}

void ThroughAContext(const Subject& subject, const ContextOptions& options) {
  const Context context(options);
  Handle x = subject.path;
  if (options.cpus > 1) x = ParallelDevice(context, {"CPU:1"}).Pack({x});
  // Of asynchronous replicas, the component runs on a thread of its own.
  Op call(context, context.Add(subject.LoadModel().signature()));
  if (options.cpus > 2) {
    const Replicas replicas(context, {"CPU:1"}, true);
    replicas.Execute(call.Input(replicas.Pack({subject.path})));
    return;
  }
  call.Input(x).Run().shape();
}

void ThroughATrace(const Subject& subject, decltype(&AB_ContextAddSignature) add) {
  const Context context;
  const Model model = subject.LoadModel();
  const std::string name = detail::Call(add, context.get(), model.signature().get());
  Trace(context, {TF_STRING},
        [&](const Handles& x) -> Handles { return {Apply(context, name, x)}; })({subject.path});
}

const std::map<std::string, std::function<void(const Subject&)>> kDoors = {
    {"Signature", [](const Subject& s) { RunY(s.LoadModel(), s.path); }},
    {"Session",
     [](const Subject& s) { CSession(s.folder, s.Options().get()).Run("x", s.path, {"y"}); }},
    {"PartialRun", ThroughAPartialRun},
    {"DeprecatedSession", [](const Subject& s) { ThroughADeprecatedSession(s, false); }},
    {"DeprecatedPartialRun", [](const Subject& s) { ThroughADeprecatedSession(s, true); }},
    {"Function", [](const Subject& s) { ThroughAContext(s, {}); }},
    {"AsynchronousFunction", [](const Subject& s) { ThroughAContext(s, {.is_async = true}); }},
    {"ParallelDevice", [](const Subject& s) { ThroughAContext(s, {.cpus = 2}); }},
    {"ReplicaThread", [](const Subject& s) { ThroughAContext(s, {.cpus = 3}); }},
    {"Trace", [](const Subject& s) { ThroughATrace(s, AB_ContextAddSignature); }},
    {"TrainableFunction",
     [](const Subject& s) { ThroughATrace(s, AB_ContextAddTrainableSignature); }},
};

class Door : public testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(, Door, testing::ValuesIn([] {
                           std::vector<std::string> names;
                           for (const auto& door : kDoors) names.push_back(door.first);
                           return names;
                         }()),
                         [](const auto& each) { return each.param; });

TEST_P(Door, HoldsEveryFileOpOfARestrictedModel) {
  for (const FileOp& op : FileOps()) {
    SCOPED_TRACE(op.name);
    const Folder own;
    const Folder outside;
    const auto run = [&](bool is_restricted, const Folder& place) {
      // It is a text file and a checkpoint's prefix at once.
      WriteCheckpoint(place.Write("data", "line"), {{"w", Tensor::Scalar<std::string>("value")}});
      std::filesystem::copy("tests/data/deployed/records", place / "data.records",
                            std::filesystem::copy_options::skip_existing);
      kDoors.at(GetParam())(
          {WriteSavedModel(own, NodesAround(op)), is_restricted, Tensor::Scalar(place / "data")});
    };
    EXPECT_NO_THROW(run(false, outside));
    EXPECT_TRUE(Fails(TF_PERMISSION_DENIED, "restricted", [&] { run(true, outside); }));
    // A session that has loaded no model has no folder, and merging one checkpoint into itself
    // writes nothing.
    if (GetParam().starts_with("Deprecated") || op.name == "MergeV2Checkpoints") continue;
    if (op.writes) {
      EXPECT_TRUE(Fails(TF_PERMISSION_DENIED, "may not be written", [&] { run(true, own); }));
    } else {
      EXPECT_NO_THROW(run(true, own));
    }
  }
}

TEST_P(Door, HoldsTheFunctionsOfARestrictedModelsDataSet) {
  const std::string nodes =
      BareNode("x", "Placeholder", {}, TypeAttr("dtype", "DT_STRING")) +
      BareNode("paths", "TensorDataset", {"x"},
               kOfStrings + "attr { key: 'Toutput_types' value { list { type: DT_STRING } } }") +
      BareNode("file", "MapDataset", {"paths"},
               kOfStrings +
                   "attr { key: 'f' value { func { name: 'read' } } } "
                   "attr { key: 'Targuments' value { list {} } }") +
      NodesThatPull() +
      "library { function { signature { name: 'read' input_arg { name: 'path' type: DT_STRING } "
      "output_arg { name: 'text' type: DT_STRING } } node_def { name: 'file' op: 'ReadFile' "
      "input: 'path' } ret { key: 'text' value: 'file:contents:0' } } }";
  const Folder own;
  const Folder outside;
  const auto run = [&](bool is_restricted) {
    kDoors.at(GetParam())({WriteSavedModel(own, nodes), is_restricted,
                           Tensor::Scalar(outside.Write("data", "line"))});
  };
  EXPECT_NO_THROW(run(false));
  EXPECT_TRUE(Fails(TF_PERMISSION_DENIED, "restricted", [&] { run(true); }));
}

}  // namespace
}  // namespace anabranch
