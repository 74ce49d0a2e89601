#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "api/helpers.h"

namespace anabranch {
namespace {

namespace fs = std::filesystem;

NamedTensors Pixels() { return {{"pixels", ReadNpy(kDigits + "pixels.npy")}}; }

testing::AssertionResult AreTensorFlows(const NamedTensors& outputs, int64_t rows = 359) {
  return Near(outputs.at("probabilities"),
              SliceRows(ReadNpy(kDigits + "probabilities.npy"), 0, rows), 1e-5);
}

// In a forked child, whose exit status tells whether `holds` did.
template <class F>
bool HoldsInChild(const F& holds) {
#ifdef __SANITIZE_ADDRESS__
  usleep(200'000);  // No other thread may be in its allocator, whose locks the child inherits.
#endif
  const pid_t child = fork();
  if (child == 0) _exit(holds() ? 0 : 1);
  int status = 1;
  waitpid(child, &status, 0);
  return status == 0;
}

int64_t ThreadCount() {
  return std::distance(fs::directory_iterator("/proc/self/task"), fs::directory_iterator());
}

// Each call adds its input to a variable, and gives the total.
const std::string kCounter =
    Node("x", "Placeholder") +
    Node("total", "VarHandleOp", {}, "attr { key: 'shape' value { shape { dim { size: 1 } } } }") +
    Node("start", "Const", {},
         "attr { key: 'value' value { tensor { dtype: DT_FLOAT tensor_shape { dim { size: 1 } } "
         "float_val: 100 } } }") +
    Node("init", "AssignVariableOp", {"total", "start"}) +
    Node("add", "AssignAddVariableOp", {"total", "x"}) +
    Node("y", "ReadVariableOp", {"total", "^add"});

std::string CounterModel(const Folder& folder) {
  folder.Write(
      "saved_model.pbtxt",
      "meta_graphs { meta_info_def { tags: 'count' } graph_def { " + kCounter + " } " +
          "collection_def { key: 'legacy_init_op' value { node_list { value: 'init' } } } " +
          "signature_def { key: 'count' value { inputs { key: 'x' value { name: 'x:0' } } " +
          "outputs { key: 'y' value { name: 'y:0' } } } } }");
  return folder / "";
}

TEST(Model, DescribesItself) {
  const Model model(kDigits + "model");
  const Signature signature = model.signature();
  EXPECT_EQ(signature.name(), "serving_default");
  EXPECT_EQ(ToString(signature.inputs().at(0)), "float[?,64]");
  EXPECT_EQ(signature.outputs().at(0).tensor, "StatefulPartitionedCall:0");
  EXPECT_EQ(model.variables().size(), 6);
  EXPECT_TRUE(model.missing_ops().empty());
}

TEST(Model, GivesTensorFlowsOutputsWithAnyPassOff) {
  for (const auto& off : std::vector<std::vector<std::string>>{{}, {"fold"}, {"fuse"}, {"arena"}}) {
    EXPECT_TRUE(AreTensorFlows(
        Model(kDigits + "model", {.disabled_passes = off}).signature().Run(Pixels())));
  }
}

TEST(Model, NamesAWrongInputAndStaysUsable) {
  const Signature signature = Model(kDigits + "model").signature();
  const auto refuses = [&](std::string_view text, const NamedTensors& inputs) {
    return Fails(TF_INVALID_ARGUMENT, text, [&] { signature.Run(inputs); });
  };
  EXPECT_TRUE(refuses("no input 'pixel'. Its inputs are: 'pixels'", {{"pixel", Vector({1})}}));
  EXPECT_TRUE(refuses("'pixels' (float[?,64]) is missing", {}));
  EXPECT_TRUE(refuses("must be float[?,64], but is double[1,64]",
                      {{"pixels", Tensor::Zeros(TF_DOUBLE, {1, 64})}}));
  EXPECT_TRUE(refuses("must be float[?,64], but is float[64]",
                      {{"pixels", Tensor::Zeros(TF_FLOAT, {64})}}));
  EXPECT_TRUE(AreTensorFlows(signature.Run(Pixels())));
}

TEST(Model, NamesTheValidTagsAndSignatures) {
  EXPECT_TRUE(Fails(TF_NOT_FOUND, "serve", [] { Model(kDigits + "model", {.tags = {"train"}}); }));
  EXPECT_TRUE(Fails(TF_NOT_FOUND, "are: 'serving_default'",
                    [] { Model(kDigits + "model").signature("predict"); }));
}

TEST(Model, NamesAMissingOrDamagedFile) {
  for (const std::string file :
       {"saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001"}) {
    const Folder folder;
    const std::string copy = folder.CopyOf(kDigits + "model");
    const fs::path path = fs::path(copy) / file;
    fs::resize_file(path, fs::file_size(path) / 2);
    EXPECT_TRUE(Fails(TF_DATA_LOSS, path.filename().string(), [&] { Model{copy}; }));
    fs::remove(path);
    EXPECT_TRUE(Fails(TF_NOT_FOUND, path.filename().string(), [&] { Model{copy}; }));
  }
}

TEST(Model, DoesNotNeedItsFilesOnceLoaded) {
  std::optional<Folder> folder(std::in_place);
  const Model model(folder->CopyOf(kDigits + "model"));
  folder.reset();
  EXPECT_TRUE(AreTensorFlows(model.signature().Run(Pixels())));
}

TEST(Model, LoadsWithOpsThatItLacksAndNamesThemWhenTheyAreNeeded) {
  const Folder folder;
  const std::string path =
      folder.Write("graph.pbtxt", Node("x", "Placeholder") + Node("negated", "Neg", {"x"}) +
                                      Node("a", "Frob", {"negated"}) + Node("b", "Nicate", {"a"}) +
                                      Node("y", "Neg", {"b"}));
  EXPECT_EQ(Model(path).missing_ops(), (std::vector<std::string>{"Frob", "Nicate"}));
  EXPECT_TRUE(Fails(TF_UNIMPLEMENTED, "Frob, Nicate", [&] {
    Model(path).signature().Run({{"x", Vector({1})}});
  }));
  const Signature part = Model(path, {.outputs = {"negated"}}).signature();
  EXPECT_EQ(Values(part.Run({{"x", Vector({1})}}).at("negated")), Floats{-1});
}

TEST(Model, ManyThreadsRunItAtOnce) {
  const Signature signature = Model(kDigits + "model").signature();
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (const int64_t rows : {1, 7, 7, 100}) {
    threads.emplace_back([&, rows] {
      for (int i = 0; i < 10; ++i)
        EXPECT_TRUE(AreTensorFlows(signature.Run(SliceRows(Pixels(), 0, rows)), rows));
    });
  }
}

TEST(Model, OneThreadStartsNone) {
  EXPECT_TRUE(HoldsInChild([] {
    const int64_t before = ThreadCount();
    const Model model(kDigits + "model", {.threads = 1});
    return AreTensorFlows(model.signature().Run(Pixels())) && ThreadCount() == before;
  }));
}

TEST(Model, WorksInAForkedChild) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer allows no new thread after a fork";
#endif
  const Signature signature = Model(kDigits + "model").signature();
  const ParallelDevice device(Context({.cpus = 2}));
  const auto works = [&] {
    return AreTensorFlows(signature.Run(Pixels())) &&
           AreTensorFlows(device.Run(signature, Pixels()));
  };
  ASSERT_TRUE(works());
  EXPECT_TRUE(HoldsInChild(works));
}

TEST(Replicated, SharesOutAnyNumberOfRows) {
  const Signature signature = Model(kDigits + "model").signature();
  const ParallelDevice device(Context({.cpus = 3}));
  for (const int64_t rows : {0, 1, 2, 3, 4, 359}) {
    EXPECT_TRUE(AreTensorFlows(device.Run(signature, SliceRows(Pixels(), 0, rows)), rows)) << rows;
  }
}

TEST(Replicated, EachReplicaWritesItsOwnMirror) {
  const Folder folder;
  const Signature count = Model(CounterModel(folder)).signature();
  EXPECT_EQ(Values(count.Run({{"x", Vector({5})}}).at("y")), Floats{105});
  const Context context({.cpus = 2});
  const Handle x = ParallelDevice(context).Pack({Vector({1}), Vector({2})});
  Op(context, context.Add(count)).Input(x).Run();
  EXPECT_EQ(ComponentValues(Op(context, context.Add(count)).Input(x).Run()),
            (std::vector<Floats>{{107}, {109}}));
  EXPECT_EQ(Values(count.Run({{"x", Vector({0})}}).at("y")), Floats{105});
}

TEST(Replicated, RefusesWhatDoesNotFollowTheRows) {
  const Folder folder;
  const std::string path = folder.Write(
      "graph.pbtxt", Node("a", "Placeholder") + Node("b", "Placeholder") +
                         Node("sum", "AddV2", {"a", "b"}) + Node("loss", "L2Loss", {"sum"}));
  const ParallelDevice device(Context({.cpus = 2}));
  const Signature sum = Model(path, {.outputs = {"sum"}}).signature();
  const NamedTensors inputs = {{"a", Vector({1, 2, 3})}, {"b", Tensor::Scalar(10.0F)}};
  EXPECT_EQ(Values(device.Run(sum, inputs).at("sum")), (Floats{11, 12, 13}));
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "'loss' (float[]) does not have its own rows",
                    [&] { device.Run(Model(path).signature(), inputs); }));
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "'a' is float[2], but 'b' is float[1]", [&] {
    device.Run(sum, {{"a", Vector({1, 2})}, {"b", Vector({1})}});
  }));
}

TEST(Model, TellsAServerWhatItsSignaturesDo) {
  const Model model("tests/data/serve/model");
  EXPECT_STREQ(AB_SignatureMethodName(model.signature().get()), "tensorflow/serving/predict");
  EXPECT_FALSE(detail::Call(AB_SignatureChangesState, model.signature().get()));
  EXPECT_TRUE(detail::Call(AB_SignatureChangesState, model.signature("count").get()));
}

TEST(Model, TakesOtherShapesThanItsSignaturesOnRequest) {
  const std::string path = "tests/data/serve/model";
  const NamedTensors pair = {{"x", Vector({1, 2})}};
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "'x'", [&] { Model(path).signature().Run(pair); }));
  EXPECT_EQ(Model(path, {.takes_any_shapes = true}).signature().Run(pair).at("y"), Vector({2, 4}));
}

}  // namespace
}  // namespace anabranch
