#pragma once

#include "remote/worker.h"
#include "runtime/eager/handle.h"

namespace ab::remote {

// An op on a worker: promised, then sent, then done. Its outputs are freed there when it goes.
class RemoteOp {
 public:
  RemoteOp(std::shared_ptr<Worker> on, int64_t op_id, int num_outputs)
      : worker(std::move(on)), id(op_id), num_outputs_(num_outputs) {}
  RemoteOp(const RemoteOp&) = delete;
  RemoteOp& operator=(const RemoteOp&) = delete;
  ~RemoteOp();

  void SetSent(std::shared_ptr<Tenancy> tenancy, const std::shared_ptr<Flow>& flow, int64_t number);
  // As Flow::Settle. The first call counts.
  void Settle(const std::string* reply, const Error* error);

  // Waits until it is done, and throws its error.
  const wire::Outputs& Await();
  // The same, unless it is on `flow`, where whatever is sent now comes after it. Also throws if the
  // worker has restarted since.
  void AwaitUseIn(const Tenancy& tenancy, const Flow* flow);

  const std::shared_ptr<Worker> worker;
  const int64_t id;

 private:
  const int num_outputs_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<Tenancy> tenancy_;
  std::weak_ptr<Flow> flow_;
  int64_t number_ = 0;
  bool is_done_ = false;
  wire::Outputs outputs_;
  std::optional<Error> error_;
};

struct RemoteTensor final : CustomTensor {
  RemoteTensor(Context& context, std::shared_ptr<RemoteOp> made_by, int number)
      : CustomTensor(context), op(std::move(made_by)), output(number) {}

  int Rank() const override { return GetShape().rank(); }
  int64_t Dim(int axis) const override { return GetShape()[axis]; }
  std::string Summarize() const override {
    return fmt::format("<{} on {}>", GetShape(), op->worker->task());
  }
  void Fail(const Error& error) const override { op->Settle(nullptr, &error); }
  Shape GetShape() const;

  const std::shared_ptr<RemoteOp> op;
  const int output;
};

}  // namespace ab::remote
