#include <cerrno>
#include <map>

#include "capi/fixture.h"

namespace capi_test {
namespace {

using Statuses = Fixture;

TEST_F(Statuses, TakeTheirCodeFromErrno) {
  for (const auto& [number, code] : {std::pair(ENOENT, TF_NOT_FOUND),
                                     {EACCES, TF_PERMISSION_DENIED},
                                     {ENOSPC, TF_RESOURCE_EXHAUSTED}}) {
    TF_SetStatusFromIOError(status_, number, "weights.bin");
    EXPECT_TRUE(Is(code, "weights.bin"));
  }
  TF_SetStatusFromIOError(status_, 0, "weights.bin");
  EXPECT_TRUE(Is(TF_OK));
}

TEST_F(Statuses, CarryPayloadsOnlyWithTheirError) {
  using Payloads = std::map<std::string, std::string>;
  const auto payloads = [&] {
    Payloads all;
    TF_ForEachPayload(
        status_,
        [](const char* key, const char* value, void* seen) {
          static_cast<Payloads*>(seen)->emplace(key, value);
        },
        &all);
    return all;
  };
  TF_SetPayload(status_, "early", "0");
  EXPECT_EQ(payloads(), Payloads());
  TF_MakeInternalErrorStatus(status_, "broken");
  EXPECT_TRUE(Is(TF_INTERNAL, "broken"));
  TF_SetPayload(status_, "a", "1");
  TF_SetPayload(status_, "b", "2");
  TF_SetPayload(status_, "a", "3");
  EXPECT_EQ(payloads(), (Payloads{{"a", "3"}, {"b", "2"}}));
  TF_SetStatus(status_, TF_ABORTED, "another");
  EXPECT_EQ(payloads(), Payloads());
}

}  // namespace
}  // namespace capi_test
