#include <chrono>
#include <future>
#include <thread>

#include "api/models.h"
#include "cli/workers.h"

namespace anabranch {
namespace {

using namespace std::chrono_literals;
using Parts = std::vector<Floats>;

// The parameter says whether the context is asynchronous.
class Remote : public testing::TestWithParam<bool> {
 protected:
  Handle Pack(const Floats& first, const Floats& second) const {
    return device_.Pack({Vector(first), Vector(second)});
  }
  Handle Add(const Handle& a, const Handle& b) const { return Apply(context_, "AddV2", {a, b}); }
  Handle On(int task, const Floats& values) const {
    return Constant(context_, Vector(values), devices_[task]);
  }

  Op AllReduce(const Handle& x, const char* merge = "Add", const char* final = "Id") const {
    Op op(context_, "CollectiveReduce");
    op.Input(x)
        .Attr("group_size", 2)
        .Attr("group_key", 1)
        .Attr("instance_key", 1)
        .Attr("merge_op", merge)
        .Attr("final_op", final)
        .Attr("subdiv_offsets", std::vector<int64_t>());
    return op;
  }

  // Adds a function "sum" that reads its one argument on each of the devices.
  void AddSumOver(const std::vector<std::string>& devices) const {
    const detail::Owned<TF_Graph, TF_DeleteGraph> graph(TF_NewGraph());
    const auto finish = [](TF_OperationDescription* node) {
      return TF_Output{detail::Call(TF_FinishOperation, node), 0};
    };
    TF_OperationDescription* node = TF_NewOperation(graph.get(), "Placeholder", "variable");
    TF_SetAttrType(node, "dtype", TF_RESOURCE);
    const TF_Output variable = finish(node);
    std::vector<TF_Output> reads;
    for (const std::string& device : devices) {
      node = TF_NewOperation(graph.get(), "ReadVariableOp",
                             ("read" + std::to_string(reads.size())).c_str());
      TF_SetDevice(node, device.c_str());
      TF_AddInput(node, variable);
      TF_SetAttrType(node, "dtype", TF_FLOAT);
      reads.push_back(finish(node));
    }
    node = TF_NewOperation(graph.get(), "AddN", "total");
    TF_SetDevice(node, devices_[1].c_str());
    TF_AddInputList(node, reads.data(), static_cast<int>(reads.size()));
    const TF_Output total = finish(node);
    const detail::Owned<TF_Function, TF_DeleteFunction> function(
        detail::Call(TF_GraphToFunction, graph.get(), "sum", 0, -1, nullptr, 1, &variable, 1,
                     &total, nullptr, nullptr, nullptr));
    detail::Call(TFE_ContextAddFunction, context_.get(), function.get());
  }

  const ScopedVariable timeout_{"ANABRANCH_TIMEOUT", "2"};
  TwoWorkers workers_;
  const Context context_{{.is_async = GetParam()}};
  const std::vector<std::string> devices_ = Connect(context_, workers_.cluster());
  const ParallelDevice device_{context_, devices_};
};

INSTANTIATE_TEST_SUITE_P(, Remote, testing::Bool(),
                         [](const auto& each) { return each.param ? "Async" : "Sync"; });

TEST_P(Remote, OpsRunThereAndTensorsTravelBetweenAnyDevices) {
  ASSERT_EQ(devices_[1], "/job:worker/replica:0/task:1/device:CPU:0");
  Handle sum = On(0, {1, 2});
  for (int i = 0; i < 600; ++i)
    sum = Op(context_, "AddV2").On(devices_[0]).Input(sum).Input(Vector({1})).Run();
  EXPECT_EQ(sum.device(), devices_[0]);
  const Handle moved = Op(context_, "Neg").On("/job:worker/task:1").Input(sum).Run();
  EXPECT_EQ(moved.shape(), Shape{2});
  EXPECT_EQ(Values(Add(moved, Vector({1}))), (Floats{-600, -601}));
  const Tensor words = Tensor::Of<std::string>({2}, {"", std::string(100, 'x')});
  EXPECT_EQ(Constant(context_, words, devices_[1]).Resolve(), words);
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "task:1 at 127.0.0.1", [&] {
    Op(context_, "AddV2").On(devices_[1]).Input(sum).Input(Vector({1, 2, 3})).Run().Resolve();
  }));
  if (GetParam()) {
    EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "broadcast", [&] { context_.AsyncWait(); }));
  }
  EXPECT_EQ(Values(moved), (Floats{-601, -602}));
}

TEST_P(Remote, AParallelDeviceKeepsItsContract) {
  const Handle x = Pack({1, 2}, {3, 4});
  EXPECT_EQ(ComponentValues(Add(x, x)), (Parts{{2, 4}, {6, 8}}));
  EXPECT_EQ(Add(x, x).Components()[1].device(), devices_[1]);
  EXPECT_EQ(x.shape(), Shape{2});
  EXPECT_EQ(Pack({1, 2}, {3}).shape(), Shape{-1});
  const Handle axis = Constant(context_, Tensor::Scalar(0), device_.name());
  EXPECT_EQ(
      ComponentValues(Op(context_, "Split").Input(axis).Input(x).Attr("num_split", 2).RunAll(2)[1]),
      (Parts{{2}, {4}}));
  EXPECT_EQ(ComponentValues(Op(context_, "AddN").InputList({x, x, x}).Run()),
            (Parts{{3, 6}, {9, 12}}));
  const ParallelDevice twice(context_, {devices_[1], devices_[1]});
  EXPECT_EQ(ComponentValues(Apply(context_, "Neg", {twice.Pack({Vector({1}), Vector({2})})})),
            (Parts{{-1}, {-2}}));
  const ParallelDevice outer(context_, {device_.name(), "CPU:0"});
  EXPECT_EQ(ComponentValues(Apply(context_, "Neg", {outer.Pack({x, Vector({5})})}).Components()[0]),
            (Parts{{-1, -2}, {-3, -4}}));

  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "but 1 were given", [&] { device_.Pack({Vector({1})}); }));
  EXPECT_TRUE(Fails(TF_UNIMPLEMENTED, "TPUReplicatedOutput", [&] { x.Resolve(); }));
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "component 1 (/job:worker", [&] {
    Add(x, Pack({1, 2}, {1, 2, 3}));
  }));
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      for (int k = 0; k < 10; ++k) EXPECT_EQ(ComponentValues(Add(x, x)), (Parts{{2, 4}, {6, 8}}));
    });
  }
}

TEST_P(Remote, EachComponentHasItsOwnVariable) {
  const Variable variable(context_, Vector({0}), device_.name());
  variable.Assign(Pack({1}, {2}));
  const Handle before = variable.Read();
  const Trace twice(context_, {}, [&](const Handles&) -> Handles {
    variable.Assign(Add(variable.Read(), variable.Read()));
    return {variable.Read()};
  });
  EXPECT_EQ(ComponentValues(twice({})[0]), (Parts{{2}, {4}}));
  EXPECT_EQ(ComponentValues(before), (Parts{{1}, {2}}));
}

TEST_P(Remote, CollectivesMeetAndRecover) {
  const Handle x = Pack({3}, {-1});
  EXPECT_EQ(ComponentValues(AllReduce(x).Run()), (Parts{{2}, {2}}));
  EXPECT_EQ(ComponentValues(AllReduce(x, "Add", "Div").Run()), (Parts{{1}, {1}}));
  EXPECT_EQ(ComponentValues(AllReduce(x, "Mul").Run()), (Parts{{-3}, {-3}}));
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "disagree", [&] { AllReduce(Pack({1}, {1, 2})).Run(); }));
  // One member fails before it comes, and the other must be called back.
  const Trace risky(context_, {TF_FLOAT}, [&](const Handles& v) -> Handles {
    return {AllReduce(Add(v[0], Vector({1, 2}))).Run()};
  });
  for (const Handle& bad : {Pack({1, 2}, {1, 2, 3}), Pack({1, 2, 3}, {1, 2})}) {
    EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "broadcast", [&] { risky({bad}); }));
    EXPECT_EQ(ComponentValues(risky({x})[0]), (Parts{{4, 6}, {4, 6}}));
  }
  EXPECT_EQ(ComponentValues(AllReduce(Pack(Floats(100'003, 1), Floats(100'003, 2))).Run())[1],
            Floats(100'003, 3));
}

TEST_P(Remote, AsynchronousReplicasDoNotWait) {
  const Replicas replicas(context_, devices_, true);
  const Handle x = replicas.Pack({Vector({1}), Vector({2})});
  workers_.second.Signal(SIGSTOP);
  const Handle sum = replicas.StartExecute(AllReduce(x)).Join({{1}})[0];
  const Handle twice = replicas.StartExecute(AllReduce(sum)).Join({{1}})[0];
  workers_.second.Signal(SIGCONT);
  EXPECT_EQ(ComponentValues(twice), (Parts{{6}, {6}}));
  replicas.StartExecute(AllReduce(replicas.Pack({Vector({1}), Vector({1, 2})}))).Join({{1}});
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "disagree", [&] { replicas.AsyncWait(); }));
}

TEST_P(Remote, OneFunctionReadsAPackedVariableOnThreeTasks) {
  const std::vector<std::string> places = {context_.devices()[0], devices_[0], devices_[1]};
  AddSumOver(places);
  Handles variables;
  for (const std::string& place : places)
    variables.push_back(
        Variable(context_, Vector({1 + 10.F * static_cast<float>(variables.size())}), place)
            .handle());
  // In an asynchronous context, this component is not ready until the worker thaws.
  if (GetParam()) workers_.first.Signal(SIGSTOP);
  variables[1] = Apply(context_, "Identity", {variables[1]});
  int count = 3;
  const Handle packed(detail::Call(TFE_CreatePackedTensorHandle, context_.get(),
                                   detail::PointersOf(variables).data(), &count),
                      context_);
  const std::jthread thaw([&] {
    std::this_thread::sleep_for(30ms);
    workers_.first.Signal(SIGCONT);
  });
  const Handle sum = Apply(context_, "sum", {packed});
  EXPECT_EQ(sum.device(), devices_[1]);
  EXPECT_EQ(Values(sum), Floats{33});
  // A resource outweighs the device that a node asks for.
  EXPECT_EQ(Values(Apply(context_, "sum", {variables[1]})), Floats{33});
  EXPECT_EQ(Values(Op(context_, "ReadVariableOp")
                       .On(devices_[1])
                       .Input(packed)
                       .Attr("dtype", TF_FLOAT)
                       .Run()),
            Floats{21});
}

TEST_P(Remote, AKilledWorkerIsNamedAndMayComeBack) {
  const Handle old = On(1, {1});
  const Handle x = Pack({1}, {2});
  context_.AsyncWait();
  workers_.second.Kill();
  EXPECT_TRUE(Fails(TF_UNAVAILABLE, "task:1 at", [&] { AllReduce(x).Run(); }));
  EXPECT_FALSE(detail::Call(TFE_ContextCheckAlive, context_.get(), "/job:worker/replica:0/task:1"));
  workers_.second.Start();
  EXPECT_EQ(ComponentValues(AllReduce(Pack({1}, {2})).Run()), (Parts{{3}, {3}}));
  EXPECT_TRUE(Fails(TF_ABORTED, "restarted", [&] { old.Resolve(); }));
}

TEST_P(Remote, AFrozenWorkerIsNamedAndKeepsItsTensors) {
  const Handle x = Pack({1}, {2});
  workers_.first.Signal(SIGSTOP);
  EXPECT_TRUE(Fails(TF_UNAVAILABLE, "task:0 at", [&] { AllReduce(x).Run(); }));
  workers_.first.Signal(SIGCONT);
  EXPECT_EQ(ComponentValues(Add(x, x)), (Parts{{2}, {4}}));
}

TEST_P(Remote, AnUpdateKeepsTheWorkersThatStay) {
  const Handle kept = On(0, {7});
  const WorkerProcess other(1, {"--devices", "2"});
  const std::string def = detail::ServerDefOf(
      {{"worker", {workers_.first.address(), other.address()}}}, "localhost", 0);
  detail::Call(TFE_ContextUpdateServerDef, context_.get(), 0, def.data(), def.size());
  EXPECT_EQ(Values(Op(context_, "Neg").On("/job:worker/task:1/device:CPU:1").Input(kept).Run()),
            Floats{-7});
}

TEST_P(Remote, AModelThereFollowsItsWeights) {
  const Folder folder;
  const Model model(WriteLinearModel(folder, Diagonal(1, 1)));
  for (const float weight : {2.F, 3.F, 4.F}) {
    model.WriteVariable(0, Diagonal(1, weight));
    EXPECT_EQ(device_.Run(model.signature(), {{"x", Filled({2, 1}, 1)}}).at("y"),
              Filled({2, 1}, weight));
  }
}

TEST(Worker, KeepsARestrictedModelRestricted) {
  const Folder folder;
  const Folder served;
  const WorkerProcess worker(0, {"--folder", served / ""});
  const Context context;
  const std::string there = Connect(context, {{"worker", {worker.address()}}})[0];
  WriteSavedModel(folder, BareNode("x", "Placeholder", {}, TypeAttr("dtype", "DT_STRING")) +
                              BareNode("y", "ReadFile", {"x"}, ""));
  const auto read = [&](bool is_restricted) {
    return Op(context,
              context.Add(Model(folder / "", {.is_restricted = is_restricted}).signature()))
        .On(there)
        .Input(Tensor::Scalar(served.Write("secret", "text")))
        .Run()
        .Resolve();
  };
  EXPECT_EQ(read(false).strings()[0], "text");
  EXPECT_TRUE(Fails(TF_PERMISSION_DENIED, "restricted", [&] { read(true); }));
}

TEST(Worker, KeepsEachClientsTransfersApart) {
  const WorkerProcess worker(0, {});
  const Context clients[2] = {Context(), Context()};
  std::string there;
  for (const Context& client : clients)
    there = Connect(client, {{"worker", {worker.address()}}})[0];
  const auto transfer = [&](int client, const char* name) {
    Op op(clients[client], name);
    op.On(there).Attr("tensor_name", "t").Attr("send_device", there).Attr("recv_device", there);
    op.Attr("send_device_incarnation", 1).Attr("tensor_type", TF_FLOAT);
    return op;
  };
  transfer(0, "_Send").Input(Vector({0})).RunAll(0);
  transfer(1, "_Send").Input(Vector({1})).RunAll(0);
  EXPECT_EQ(Values(transfer(1, "_Recv").Run()), Floats{1});
  EXPECT_EQ(Values(transfer(0, "_Recv").Run()), Floats{0});
}

TEST(Worker, ReachesOnlyItsFolder) {
  const Folder folder;
  std::filesystem::create_directory(folder / "given");
  folder.Write("given/inside", "yes");
  std::filesystem::create_symlink(folder.Write("outside", "no"), folder / "given/link");
  const WorkerProcess none(0, {});
  const WorkerProcess given(1, {"--folder", folder / "given"});
  const Context context;
  const std::vector<std::string> devices =
      Connect(context, {{"worker", {none.address(), given.address()}}});
  const auto read = [&](int task, const std::string& name) {
    return Op(context, "ReadFile")
        .On(devices[task])
        .Input(Tensor::Scalar(folder / name))
        .Run()
        .Resolve()
        .strings()[0];
  };
  EXPECT_EQ(read(1, "given/inside"), "yes");
  EXPECT_TRUE(Fails(TF_PERMISSION_DENIED, "--folder", [&] { read(0, "given/inside"); }));
  for (const char* name : {"outside", "given/../outside", "given/link", "given/none/../link"}) {
    EXPECT_TRUE(Fails(TF_PERMISSION_DENIED, "outside", [&] { read(1, name); })) << name;
  }
}

TEST(Worker, RefusesToListenBeyondLoopbackUnprotected) {
  EXPECT_TRUE(Fails(TF_FAILED_PRECONDITION, "--insecure", [] {
    Server({{"worker", {"0.0.0.0:0"}}}, "worker", 0);
  }));
  const ScopedVariable everywhere("ANABRANCH_LISTEN", "0.0.0.0");
  EXPECT_TRUE(Fails(TF_FAILED_PRECONDITION, "--insecure", [] {
    Server({{"worker", {"127.0.0.1:0"}}}, "worker", 0);
  }));
}

TEST(Worker, WithTlsServesOnlyClientsThatHaveACertificate) {
  const Folder folder;
  const std::string make = "cd " + folder / "" +
                           " && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 "
                           "-nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout "
                           "key.pem -out cert.pem 2>/dev/null && cp cert.pem ca.pem";
  ASSERT_EQ(std::system(make.c_str()), 0);
  const WorkerProcess worker(0, {"--tls", folder / ""});
  const Cluster cluster = {{"worker", {worker.address()}}};
  {
    const ScopedVariable timeout("ANABRANCH_TIMEOUT", "0.3");
    EXPECT_TRUE(Fails(TF_DEADLINE_EXCEEDED, "task:0", [&] { Connect(Context(), cluster); }));
  }
  const ScopedVariable tls("ANABRANCH_TLS", folder / "");
  const Context context;
  EXPECT_EQ(Values(Constant(context, Vector({4}), Connect(context, cluster)[0])), Floats{4});
}

TEST(Equals, ShareKeysBarriersCollectivesAndErrors) {
  const Cluster cluster = TwoWorkers().cluster();  // Two ports that are free again.
  const Context contexts[2] = {Context(), Context()};
  for (const int task : {0, 1}) {
    const std::string def = detail::ServerDefOf(cluster, "worker", task);
    detail::Call(TFE_EnableCollectiveOps, contexts[task].get(), def.data(), def.size());
  }
  TFE_Context* leader = contexts[0].get();
  TFE_Context* other = contexts[1].get();
  auto value =
      std::async([&] { return detail::CallForText(TFE_GetConfigKeyValue, other, "a/b", 0); });
  detail::Call(TFE_InsertConfigKeyValue, leader, "a/b", "c");
  EXPECT_EQ(value.get(), "c");
  EXPECT_TRUE(Fails(TF_ALREADY_EXISTS, "a/b",
                    [&] { detail::Call(TFE_InsertConfigKeyValue, other, "a/b", "d"); }));
  detail::Call(TFE_DeleteConfigKeyValue, other, "a");
  EXPECT_TRUE(Fails(TF_DEADLINE_EXCEEDED, "a/b",
                    [&] { detail::CallForText(TFE_GetConfigKeyValue, other, "a/b", 20); }));

  EXPECT_TRUE(Fails(TF_DEADLINE_EXCEEDED, "task:0",
                    [&] { detail::Call(TFE_WaitAtBarrier, other, "start", 20); }));
  const auto gather = [&](int task) {
    detail::Call(TFE_WaitAtBarrier, contexts[task].get(), "start", 0);
    return Values(Op(contexts[task], "CollectiveGatherV2")
                      .Input(Vector({static_cast<float>(task)}))
                      .Input(Tensor::Scalar(2))
                      .Input(Tensor::Scalar(1))
                      .Input(Tensor::Scalar(1))
                      .Run());
  };
  auto theirs = std::async(gather, 1);
  EXPECT_EQ(gather(0), (Floats{0, 1}));
  EXPECT_EQ(theirs.get(), (Floats{0, 1}));

  detail::Call(TFE_CollectiveOpsCheckPeerHealth, leader, "/job:worker/task:1", 0);
  detail::Call(AB_ContextGetTaskState, leader, "/job:worker/task:1");
  detail::Call(TFE_ReportErrorToCluster, other, TF_DATA_LOSS, "my disk");
  EXPECT_TRUE(Fails(TF_DATA_LOSS, "my disk",
                    [&] { detail::Call(AB_ContextGetTaskState, leader, "/job:worker/task:1"); }));
  EXPECT_TRUE(
      Fails(TF_DATA_LOSS, "task:1", [&] { detail::Call(TFE_WaitAtBarrier, leader, "end", 0); }));

  const detail::Owned<TF_Status, TF_DeleteStatus> reason(TF_NewStatus());
  TF_SetStatus(reason.get(), TF_UNAVAILABLE, "enough");
  const auto lonely = [&] {
    Op(contexts[1], "CollectiveGatherV2")
        .Input(Vector({1}))
        .Input(Tensor::Scalar(2))
        .Input(Tensor::Scalar(1))
        .Input(Tensor::Scalar(1))
        .Run();
  };
  auto waiting = std::async([&] { return Fails(TF_UNAVAILABLE, "enough", lonely); });
  std::this_thread::sleep_for(20ms);
  TFE_AbortCollectiveOps(other, reason.get());
  EXPECT_TRUE(waiting.get());
}

TEST(Rendezvous, MatchesNamesAndIncarnations) {
  const Context context;
  const auto transfer = [&](const char* name, int incarnation) {
    Op op(context, name);
    op.Attr("tensor_name", "t")
        .Attr("send_device", "CPU:0")
        .Attr("recv_device", "CPU:0")
        .Attr("send_device_incarnation", incarnation)
        .Attr("tensor_type", TF_FLOAT);
    return op;
  };
  transfer("_Send", 1).Input(Vector({1})).RunAll(0);
  transfer("_HostSend", 2).Input(Vector({2})).RunAll(0);
  EXPECT_EQ(Values(transfer("_Recv", 2).Run()), Floats{2});
  EXPECT_EQ(Values(transfer("_HostRecv", 1).Run()), Floats{1});

  const Tensor program = Tensor::Scalar<std::string>("");
  Op(context, "_XlaSendFromHost")
      .InputList({Vector({3})})
      .Input(program)
      .Attr("key", "k")
      .Attr("device_ordinal", 0)
      .RunAll(0);
  const Handle received = Op(context, "XlaRecvFromHost")
                              .Attr("Toutput", TF_FLOAT)
                              .ShapeAttr("shape", {1})
                              .Attr("key", "k")
                              .Run();
  Op(context, "XlaSendToHost").Input(received).Attr("key", "k").RunAll(0);
  Op at_host(context, "_XlaRecvAtHost");
  const TF_DataType type = TF_FLOAT;
  TFE_OpSetAttrTypeList(at_host.get(), "Toutputs", &type, 1);
  EXPECT_EQ(Values(at_host.Input(program).Attr("key", "k").Attr("device_ordinal", 0).Run()),
            Floats{3});
}

}  // namespace
}  // namespace anabranch
