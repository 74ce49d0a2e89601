#include "capi/fixture.h"

namespace capi_test {
namespace {

TEST(Version, IsThatOfTheTensorFlowWhoseAbiThisIs) { EXPECT_STREQ(TF_Version(), "2.19.1"); }

}  // namespace
}  // namespace capi_test
