// Waiting. tests/python/test_deployed.py has TensorFlow's results for what each queue gives.
#include <future>
#include <thread>

#include "base/cancellation.h"
#include "framework/prepared.h"
#include "framework/resources.h"
#include "ops/literals.h"

namespace ab {
namespace {

using namespace std::chrono_literals;

class QueueOfTwo : public testing::Test {
 protected:
  std::vector<Tensor> Run(std::string_view op, std::vector<Tensor> inputs, Attrs attrs = {},
                          std::chrono::milliseconds timeout = 60s) {
    inputs.insert(inputs.begin(), queue_);
    attrs.Set("component_types", std::vector{DType::kInt32});
    return RunOnce(op, std::move(inputs), std::move(attrs),
                   {FileAccess::None(), nullptr, nullptr, "", &cancellation_,
                    Environment::Clock::now() + timeout});
  }

  void Put(const Tensor& values) { Run("QueueEnqueueManyV2", {values}); }
  Tensor Take(int count, std::chrono::milliseconds timeout = 60s) {
    return Run("QueueDequeueManyV2", {Tensor::Scalar(count)}, {}, timeout)[0];
  }
  void AwaitSize(int size) {
    while (Run("QueueSizeV2", {})[0].ToInteger() != size) std::this_thread::yield();
  }
  template <class F>
  static auto Beside(F work) {
    return std::async(std::launch::async, std::move(work));
  }

  Cancellation cancellation_;
  const Tensor queue_ = RunOp("FIFOQueueV2", {},
                              {{"component_types", std::vector{DType::kInt32}},
                               {"shapes", std::vector{Shape()}},
                               {"capacity", int64_t{2}}});
};

TEST_F(QueueOfTwo, PassesBatchesLargerThanItself) {
  const Tensor values = Iota({1000}, DType::kInt32);
  auto putting = Beside([&] { Put(values); });
  EXPECT_TRUE(Equal(Take(999), values.Rows(0, 999)));
  putting.get();
  EXPECT_TRUE(Equal(Take(1), values.Rows(999, 1000)));
}

TEST_F(QueueOfTwo, LosesNothingToATimeout) {
  Put(Vec<int32_t>({1, 2}));
  EXPECT_TRUE(Fails(Code::kDeadlineExceeded, "timeout", [&] { Take(3, 20ms); }));
  EXPECT_TRUE(Fails(Code::kDeadlineExceeded, "timeout",
                    [&] { Run("QueueEnqueueV2", {Tensor::Scalar(3)}, {}, 20ms); }));
  EXPECT_TRUE(Equal(Take(2), Vec<int32_t>({1, 2})));
}

TEST_F(QueueOfTwo, StopsWaitingWhenItsRunIsCancelled) {
  Put(Vec<int32_t>({1}));
  auto taking = Beside([&] { Take(2); });
  AwaitSize(0);
  cancellation_.Cancel();
  EXPECT_TRUE(Fails(Code::kCancelled, "", [&] { taking.get(); }));
}

TEST_F(QueueOfTwo, ClosingWakesATakerAndKeepsWhatItHad) {
  Put(Vec<int32_t>({1}));
  auto taking = Beside([&] { Take(2); });
  AwaitSize(0);
  Run("QueueCloseV2", {});
  EXPECT_TRUE(Fails(Code::kOutOfRange, "has 1 elements where 2", [&] { taking.get(); }));
  EXPECT_TRUE(Equal(Take(1), Vec<int32_t>({1})));
}

TEST_F(QueueOfTwo, ClosingLetsWaitingPutsFinish) {
  auto putting = Beside([&] { Put(Vec<int32_t>({1, 2, 3})); });
  AwaitSize(2);
  auto closing = Beside([&] { Run("QueueCloseV2", {}); });
  EXPECT_TRUE(Equal(Run("QueueDequeueUpToV2", {Tensor::Scalar(9)})[0], Vec<int32_t>({1, 2, 3})));
  putting.get();
  closing.get();
}

TEST_F(QueueOfTwo, ClosingCanCancelWaitingPuts) {
  auto putting = Beside([&] { Put(Vec<int32_t>({1, 2, 3})); });
  AwaitSize(2);
  Run("QueueCloseV2", {}, {{"cancel_pending_enqueues", true}});
  EXPECT_TRUE(Fails(Code::kCancelled, "closed", [&] { putting.get(); }));
  EXPECT_TRUE(Equal(Take(2), Vec<int32_t>({1, 2})));
}

TEST_F(QueueOfTwo, RefusesOtherTypesAndShapes) {
  EXPECT_TRUE(Refuses("QueueEnqueueV2", {queue_, Tensor::Scalar(1.0F)}, "holds (int32)"));
  EXPECT_TRUE(Refuses("QueueEnqueueV2", {queue_, Vec<int32_t>({1})}, "holds []"));
  EXPECT_TRUE(Refuses("QueueEnqueueManyV2", {queue_, Tensor::Scalar(1)}, ""));
}

TEST(Queue, IsSharedByNameOnlyWithEqualAttributes) {
  const auto make = [](int64_t capacity) {
    return RunOp("FIFOQueue", {},
                 {{"component_types", std::vector{DType::kInt32}},
                  {"capacity", capacity},
                  {"shared_name", std::string("q")}});
  };
  EXPECT_TRUE(Identical(make(1), make(1)));
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "other attributes", [&] { make(2); }));
}

}  // namespace
}  // namespace ab
