// Where the members of a collective find each other.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "framework/call.h"
#include "framework/resources.h"
#include "parallel/exchange.h"

namespace ab {

struct Invitation {
  int64_t group_key;
  int64_t instance_key;
  int64_t group_size;
  float timeout_seconds;  // Zero: kDefaultWaitSeconds.
};

class MeetingPlace final : public Resource {
 public:
  static constexpr std::string_view kKind = "meeting place";

  // The one that all devices of a context share.
  static std::shared_ptr<MeetingPlace> Of(Resources& shared);

  // Waits for the whole group, does this member's share, and waits until all have. If the members
  // disagree, all of them throw. A member that is cancelled or times out leaves no trace, so the
  // keys can be used again.
  void Meet(const Invitation& invitation, const Exchange& exchange, const Member& self,
            const Environment& environment);

  // In a cluster, Meet goes this way to the task where groups meet, which calls MeetHere.
  using Way =
      std::function<void(const Invitation&, const Exchange&, const Member&, const Environment&)>;
  void SetWay(Way way);
  void MeetHere(const Invitation& invitation, const Exchange& exchange, Member self,
                const Environment& environment);

  // Fails the members that wait and all that come later.
  void Abort(const Error& error);

  std::string Describe() const override { return std::string(kKind); }

 private:
  struct Meeting;
  using Key = std::pair<int64_t, int64_t>;

  std::shared_ptr<Meeting> Arrive(const Invitation& invitation, const Member& self);
  void AwaitOthers(const Invitation& invitation, Meeting& meeting, const Member& self,
                   const Environment& environment);
  std::optional<Error> abort_error();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Key, std::shared_ptr<Meeting>> open_;
  Way way_;
  std::optional<Error> aborted_;
  std::atomic<bool> is_aborted_{false};
};

}  // namespace ab
