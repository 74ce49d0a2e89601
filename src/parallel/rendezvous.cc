#include "parallel/rendezvous.h"

#include "base/limits.h"

namespace ab {

std::shared_ptr<Rendezvous> Rendezvous::Of(Resources& shared) {
  return shared.FindOrCreate<Rendezvous>("anabranch", "rendezvous",
                                         [] { return std::make_shared<Rendezvous>(); });
}

std::string Rendezvous::Key(std::string_view from, uint64_t incarnation, std::string_view to,
                            std::string_view name) {
  return fmt::format("{};{:016x};{};{};0:0", from, incarnation, to, name);
}

void Rendezvous::Send(const std::string& key, const Tensor& value, const Environment& environment) {
  const std::shared_ptr<Table> all = table();
  const std::lock_guard lock(all->mutex);
  all->waiting[{StepOf(environment), key}].push_back(value.Detached());
  all->changed.notify_all();
}

Tensor Rendezvous::Receive(const std::string& key, const Environment& asking) {
  Environment environment = asking;
  environment.step_id = StepOf(asking);
  std::unique_lock lock(mutex_);
  const Fetch fetch = fetch_;
  lock.unlock();
  if (Tensor fetched = fetch ? fetch(key, environment) : Tensor()) return fetched;
  const std::shared_ptr<Table> all = table();
  std::unique_lock waiting(all->mutex);
  const std::pair place(environment.step_id, key);
  if (!environment.Await(waiting, all->changed, kDefaultWaitSeconds,
                         [&] { return all->waiting.contains(place); })) {
    throw DeadlineExceeded("nothing was sent for '{}' within {} seconds", key, kDefaultWaitSeconds);
  }
  std::deque<Tensor>& queue = all->waiting[place];
  Tensor value = std::move(queue.front());
  queue.pop_front();
  if (queue.empty()) all->waiting.erase(place);
  return value;
}

void Rendezvous::EndStep(int64_t step_id) {
  const std::shared_ptr<Table> all = table();
  const std::lock_guard lock(all->mutex);
  std::erase_if(all->waiting, [&](const auto& entry) { return entry.first.first == step_id; });
}

std::shared_ptr<Rendezvous::Table> Rendezvous::table() {
  const std::lock_guard lock(mutex_);
  return table_;
}

void Rendezvous::ShareTensorsWith(Rendezvous& other) {
  std::shared_ptr<Table> theirs = other.table();
  const std::lock_guard lock(mutex_);
  table_ = std::move(theirs);
}

void Rendezvous::JoinCluster(int64_t eager_step, Fetch fetch) {
  eager_step_ = eager_step;
  const std::lock_guard lock(mutex_);
  fetch_ = std::move(fetch);
}

}  // namespace ab
