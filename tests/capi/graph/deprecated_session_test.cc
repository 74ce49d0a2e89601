#include "capi/fixture.h"

namespace capi_test {
namespace {

// Its graph has y = -x and sum = y + z.
class DeprecatedSessions : public Fixture {
 protected:
  DeprecatedSessions() {
    Add(graph_, "AddV2", "sum",
        {Add(graph_, "Neg", "y", {Placeholder(graph_, "x")}), Placeholder(graph_, "z")});
    const std::string definition = Filled(TF_GraphToGraphDef, graph_);
    TF_ExtendGraph(old_, definition.data(), definition.size(), status_);
  }
  ~DeprecatedSessions() override { TF_DeleteDeprecatedSession(old_, status_); }

  // A whole run, or with a handle a part of one.
  Floats Feed(const char* feed, float value, const char* fetch, const char* handle = nullptr) {
    const Tensor fed = MakeTensor({}, {value});
    TF_Tensor* input = fed;
    TF_Tensor* output = nullptr;
    if (handle == nullptr) {
      TF_Run(old_, nullptr, &feed, &input, 1, &fetch, &output, 1, nullptr, 0, nullptr, status_);
    } else {
      TF_PRun(old_, handle, &feed, &input, 1, &fetch, &output, 1, nullptr, 0, status_);
    }
    return ValuesOf(Tensor(output));
  }

  TF_DeprecatedSession* old_ =
      TF_NewDeprecatedSession(SessionOptions(TF_NewSessionOptions()), status_);
};

TEST_F(DeprecatedSessions, KnowTensorsByNameUntilTheyAreClosed) {
  EXPECT_EQ(Feed("x:0", 5, "y"), Floats{-5});
  TF_CloseDeprecatedSession(old_, status_);
  Feed("x:0", 5, "y");
  EXPECT_TRUE(Is(TF_CANCELLED, "closed"));
}

TEST_F(DeprecatedSessions, RunInParts) {
  const char* feeds[] = {"x", "z"};
  const char* fetches[] = {"y", "sum"};
  const char* handle = nullptr;
  TF_PRunSetup(old_, feeds, 2, fetches, 2, nullptr, 0, &handle, status_);
  ASSERT_TRUE(Is(TF_OK));
  EXPECT_EQ(Feed("x", 5, "y", handle), Floats{-5});
  EXPECT_EQ(Feed("z", 7, "sum", handle), Floats{2});
  TF_DeletePRunHandle(handle);
}

TEST_F(DeprecatedSessions, ListTheirDevice) {
  const Owned<TF_DeviceList, TF_DeleteDeviceList> list(
      TF_DeprecatedSessionListDevices(old_, status_));
  EXPECT_STREQ(TF_DeviceListName(list, 0, status_), "/job:localhost/replica:0/task:0/device:CPU:0");
}

}  // namespace
}  // namespace capi_test
