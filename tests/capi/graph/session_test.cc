#include <unistd.h>

#include "capi/fixture.h"

namespace capi_test {
namespace {

using Sessions = Fixture;

TEST_F(Sessions, NameABadFeedAndStayUsable) {
  const TF_Output x = Placeholder(graph_, "x", {2});
  const TF_Output y = Add(graph_, "AddV2", "y", {x, Placeholder(graph_, "z", {2})});
  const TF_Output z = {TF_GraphOperationByName(graph_, "z"), 0};
  const Tensor pair = MakeTensor({2}, {1, 2});
  Fetch(y, {{x, pair}});
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "'z'"));
  Fetch(y, {{x, pair}, {z, Tensor(TF_AllocateTensor(TF_INT32, nullptr, 0, 4))}});
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "must be fed float"));
  Fetch(y, {{x, pair}, {z, MakeTensor({3}, {1, 2, 3})}});
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "takes the shape [2]"));
  Fetch({y.oper, 1}, {{x, pair}, {z, pair}});
  EXPECT_TRUE(Is(TF_OUT_OF_RANGE));
  EXPECT_EQ(Fetch(y, {{x, pair}, {z, pair}}), (Floats{2, 4}));
}

TEST_F(Sessions, SeeChangesToTheirGraphAndOutliveIt) {
  const TF_Output y = Add(graph_, "Neg", "y", {Constant(graph_, "one", 1)});
  EXPECT_EQ(Fetch(y), Floats{-1});
  TF_UpdateEdge(graph_, Constant(graph_, "two", 2), {y.oper, 0}, status_);
  graph_.reset();
  EXPECT_EQ(Fetch(y), Floats{-2});
  TF_CloseSession(session(), status_);
  Fetch(y);
  EXPECT_TRUE(Is(TF_CANCELLED, "closed"));
}

TEST_F(Sessions, RunInParts) {
  const TF_Output feeds[] = {Placeholder(graph_, "a"), Placeholder(graph_, "b")};
  const TF_Output square = Add(graph_, "Square", "square", {feeds[0]});
  const TF_Output fetches[] = {square, Add(graph_, "AddV2", "sum", {square, feeds[1]})};
  const char* handle = nullptr;
  TF_SessionPRunSetup(session(), feeds, 2, fetches, 2, nullptr, 0, &handle, status_);
  const auto step = [&](int feed, int fetch) {
    const Tensor three = MakeTensor({}, {3});
    TF_Tensor* input = three;
    TF_Tensor* output = nullptr;
    TF_SessionPRun(session(), handle, &feeds[feed], &input, 1, &fetches[fetch], &output, 1, nullptr,
                   0, status_);
    return ValuesOf(Tensor(output));
  };
  EXPECT_EQ(step(0, 0), Floats{9});
  step(0, 1);
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "a:0"));
  EXPECT_EQ(step(1, 1), Floats{12});
  TF_DeletePRunHandle(handle);
}

TEST_F(Sessions, TraceWhenAsked) {
  const TF_Output x = Placeholder(graph_, "x");
  const TF_Output y = Add(graph_, "Exp", "traced_node", {x});
  const Buffer metadata(TF_NewBuffer());
  EXPECT_EQ(Fetch(y, {{x, MakeTensor({}, {0})}}, Buffer(TF_CreateRunOptions(1)), metadata),
            Floats{1});
  EXPECT_NE(BytesOf(metadata).find("traced_node"), std::string::npos);
}

TEST_F(Sessions, ListTheirDevice) {
  const Owned<TF_DeviceList, TF_DeleteDeviceList> list(TF_SessionListDevices(session(), status_));
  ASSERT_EQ(TF_DeviceListCount(list), 1);
  EXPECT_STREQ(TF_DeviceListType(list, 0, status_), "CPU");
  EXPECT_EQ(TF_DeviceListName(list, 1, status_), nullptr);
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT));
}

TEST_F(Sessions, LoadASavedModelAfterAWrongTag) {
  const SessionOptions options(TF_NewSessionOptions());
  const Buffer meta_graph(TF_NewBuffer());
  const auto load = [&](const char* tag) {
    return TF_LoadSessionFromSavedModel(options, nullptr, "examples/digits/model", &tag, 1, graph_,
                                        meta_graph, status_);
  };
  EXPECT_EQ(load("train"), nullptr);
  EXPECT_TRUE(Is(TF_NOT_FOUND, "serve"));
  session_ = load("serve");
  ASSERT_TRUE(Is(TF_OK));
  EXPECT_NE(BytesOf(meta_graph).find("serving_default"), std::string::npos);
  const TF_Output input = {TF_GraphOperationByName(graph_, "serving_default_pixels"), 0};
  const TF_Output output = {TF_GraphOperationByName(graph_, "StatefulPartitionedCall"), 0};
  EXPECT_EQ(Fetch(output, {{input, MakeTensor({2, 64}, Floats(128))}}).size(), 20);
}

TEST_F(Sessions, HaveTheDevicesThatTheirConfigAsksFor) {
  const SessionOptions options(TF_NewSessionOptions());
  const Buffer config(TF_CreateConfig(0, 1, 2));
  TF_SetConfig(options, config->data, config->length, status_);
  session_ = TF_NewSession(graph_, options, status_);
  const Owned<TF_DeviceList, TF_DeleteDeviceList> list(TF_SessionListDevices(session_, status_));
  ASSERT_EQ(TF_DeviceListCount(list), 2);
  EXPECT_NE(TF_DeviceListIncarnation(list, 0, status_), TF_DeviceListIncarnation(list, 1, status_));
  EXPECT_EQ(TF_DeviceListMemoryBytes(list, 1, status_),
            sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  EXPECT_EQ(TF_DeviceListMemoryBytes(list, 2, status_), -1);
}

TEST_F(Sessions, TakeOnlyTheEmptyTarget) {
  const SessionOptions options(TF_NewSessionOptions());
  TF_SetTarget(options, "elsewhere");
  EXPECT_EQ(TF_NewSession(graph_, options, status_), nullptr);
  EXPECT_TRUE(Is(TF_UNIMPLEMENTED, "elsewhere"));
  TF_SetTarget(options, "");
  session_ = TF_NewSession(graph_, options, status_);
  EXPECT_TRUE(Is(TF_OK));
}

TEST_F(Sessions, AreExtendedByNewOperations) {
  const TF_Output one = Constant(graph_, "one", 1);
  EXPECT_EQ(Fetch(one), Floats{1});
  const TF_Output y = Add(graph_, "Neg", "y", {one});
  TF_ExtendSession(session(), status_);
  EXPECT_TRUE(Is(TF_OK));
  EXPECT_EQ(Fetch(y), Floats{-1});
}

TEST_F(Sessions, AreClosedByAReset) {
  const TF_Output one = Constant(graph_, "one", 1);
  EXPECT_EQ(Fetch(one), Floats{1});
  TF_Reset(SessionOptions(TF_NewSessionOptions()), nullptr, 0, status_);
  Fetch(one);
  EXPECT_TRUE(Is(TF_CANCELLED, "closed"));
}

}  // namespace
}  // namespace capi_test
