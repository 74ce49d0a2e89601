// Who waits for whom, and on how many threads.
#include <sched.h>

#include <future>
#include <semaphore>
#include <thread>

#include "stress/helpers.h"
#include "tensorflow/c/kernels.h"
#include "tensorflow/c/ops.h"

namespace anabranch {
namespace {

using namespace std::chrono_literals;

// Compiling the op Gate for a matrix, and for nothing else, calls this once.
std::function<void()> while_compiling;

void RegisterGate() {
  TF_OpDefinitionBuilder* op = TF_NewOpDefinitionBuilder("Gate");
  TF_OpDefinitionBuilderAddInput(op, "x: float");
  TF_OpDefinitionBuilderAddOutput(op, "y: float");
  TF_OpDefinitionBuilderSetShapeInferenceFunction(
      op, [](TF_ShapeInferenceContext* c, TF_Status* status) {
        const detail::Owned<TF_ShapeHandle, TF_DeleteShapeHandle> shape(TF_NewShapeHandle());
        TF_ShapeInferenceContextGetInput(c, 0, shape.get(), status);
        if (TF_ShapeInferenceContextRank(c, shape.get()) == 2 && while_compiling)
          std::exchange(while_compiling, nullptr)();
        TF_ShapeInferenceContextSetOutput(c, 0, shape.get(), status);
      });
  detail::Call(TF_RegisterOpDefinition, op);
  const auto pass_on = [](void*, TF_OpKernelContext* context) {
    TF_Tensor* input = nullptr;
    detail::Call(TF_GetInput, context, 0, &input);
    detail::Call(TF_SetOutput, context, 0, Tensor(input).get());
  };
  detail::Call(TF_RegisterKernelBuilder, "Gate",
               TF_NewKernelBuilder("Gate", "CPU", nullptr, pass_on, nullptr));
}

// Calls `meanwhile(run)` while another thread is compiling, which it goes on with after `pause` or
// once that has returned.
void DuringACompilation(
    bool on_context, std::chrono::milliseconds pause,
    const std::function<void(const std::function<bool(const Shape&)>&)>& meanwhile) {
  RegisterGate();
  const Folder folder;
  const Model model(
      WriteSavedModel(folder, Node("x", "Placeholder") + BareNode("y", "Gate", {"x"}, "")));
  const Context context;
  const auto run = [&](const Shape& shape) {
    const Tensor x = Filled(shape, 7);
    return x == (on_context ? Apply(context, context.Add(model.signature()), {x}).Resolve()
                            : RunY(model, x));
  };
  ASSERT_TRUE(run({1}));
  std::binary_semaphore begun(0);
  std::binary_semaphore may_end(0);
  while_compiling = [&] {
    begun.release();
    std::ignore = may_end.try_acquire_for(pause);
  };
  auto compiler = std::async(std::launch::async, run, Shape{1, 1});
  begun.acquire();
  meanwhile(run);
  may_end.release();
  EXPECT_TRUE(compiler.get());
}

class Compiling : public testing::TestWithParam<bool> {};

INSTANTIATE_TEST_SUITE_P(, Compiling, testing::Bool(),
                         [](const auto& each) { return each.param ? "OnAContext" : "InASession"; });

TEST_P(Compiling, HoldsUpNoOtherShape) {
  InAFreshProcess([] {
    DuringACompilation(GetParam(), 10s, [](const auto& run) {
      auto others = std::async(std::launch::async, [&] { return run({1}) && run({2}); });
      EXPECT_EQ(others.wait_for(8s), std::future_status::ready);
      EXPECT_TRUE(others.get());
    });
  });
}

TEST(Forking, LeavesNoLockOfProtobufsInTheChild) {
  if (kIsSanitized) GTEST_SKIP() << "a sanitizer's own locks are not safe across a fork";
  InAFreshProcess([] {
    // Text that is nearly all first items of lists, for each of which the parser takes a lock.
    const Folder folder;
    std::string text;
    for (int i = 0; i < 300; ++i) text += "node{attr{value{list{shape{dim{}}}}}}";
    const std::string path = folder.Write("empty_nodes.pbtxt", text + "?");
    const auto parses = [&] { return Fails(TF_DATA_LOSS, "line 1", [&] { Model{path}; }); };
    ASSERT_TRUE(parses());
    std::vector<std::jthread> threads;
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([&](const std::stop_token& stop) {
        while (!stop.stop_requested()) parses();
      });
    }
    for (int i = 0; i < 500; ++i) ASSERT_TRUE(HoldsInAChild(parses, 10));
  });
}

TEST_P(Compiling, LeavesAForkedChildFreeToRun) {
  if (kIsSanitized) GTEST_SKIP() << "a sanitizer's own locks are not safe across a fork";
  InAFreshProcess([] {
    DuringACompilation(GetParam(), 100ms, [](const auto& run) {
      EXPECT_TRUE(HoldsInAChild([&] { return run({1}) && run({1, 1}) && run({2, 2}); }, 10));
    });
  });
}

// Each row is enough work for a thread.
std::string WriteHeavyModel(const Folder& folder) {
  return WriteSavedModel(folder, Node("x", "Placeholder") + Node("y", "MatMul", {"x", "x"}));
}

TEST(Threads, ServeEveryCallerAfterAFirstCallFromAPinnedOne) {
  cpu_set_t all;
  sched_getaffinity(0, sizeof all, &all);
  if (CPU_COUNT(&all) < 2) GTEST_SKIP() << "needs two cores";
  InAFreshProcess([] {
    const Folder folder;
    WriteHeavyModel(folder);
    const auto run = [&] {
      EXPECT_EQ(RunY(Model(folder / ""), Diagonal(256, 2)), Diagonal(256, 4));
    };
    std::jthread([&] {
      cpu_set_t one;
      CPU_ZERO(&one);
      CPU_SET(sched_getcpu(), &one);
      ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
      run();
    }).join();
    run();
    int helpers = 0;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
      cpu_set_t cores;
      const pid_t id = std::stoi(task.path().filename());
      if (id != getpid() && sched_getaffinity(id, sizeof cores, &cores) == 0 &&
          CPU_COUNT(&cores) > 1)
        ++helpers;
    }
    EXPECT_GE(helpers, 1);
  });
}

// A ConfigProto with allow_soft_placement, and nothing about threads.
constexpr std::string_view kOtherConfig = "\x38\x01";

TEST(Threads, StayAsTheyWereSetWhenAConfigFollows) {
  InAFreshProcess([] {
    const Folder folder;
    const int64_t threads = CountThreads();
    const SessionOptions options(TF_NewSessionOptions());
    AB_SessionOptionsSetThreads(options.get(), 1);
    detail::Call(TF_SetConfig, options.get(), kOtherConfig.data(), kOtherConfig.size());
    EXPECT_EQ(CSession(WriteHeavyModel(folder), options.get()).Run("x", Diagonal(256, 2), {"y"})[0],
              Diagonal(256, 4));
    EXPECT_EQ(CountThreads(), threads);

    const detail::Owned<TFE_ContextOptions, TFE_DeleteContextOptions> eager(
        TFE_NewContextOptions());
    AB_ContextOptionsSetThreads(eager.get(), 1);
    detail::Call(TFE_ContextOptionsSetConfig, eager.get(), kOtherConfig.data(),
                 kOtherConfig.size());
    const detail::Owned<TFE_Context, TFE_DeleteContext> context(
        detail::Call(TFE_NewContext, eager.get()));
    const detail::Owned<TFE_Op, TFE_DeleteOp> op(detail::Call(TFE_NewOp, context.get(), "MatMul"));
    const Handle x = Diagonal(256, 2);
    for (int i = 0; i < 2; ++i) detail::Call(TFE_OpAddInput, op.get(), x.get());
    TFE_TensorHandle* y = nullptr;
    int count = 1;
    detail::Call(TFE_Execute, op.get(), &y, &count);
    EXPECT_EQ(Handle(y).Resolve(), Diagonal(256, 4));
    EXPECT_EQ(CountThreads(), threads);
  });
}

}  // namespace
}  // namespace anabranch
