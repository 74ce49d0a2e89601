#include <netinet/in.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <future>

#include "api/helpers.h"

namespace anabranch {
namespace {

using detail::Call;
using detail::Owned;

constexpr int kKeepAliveSeconds = 600;
constexpr int64_t kAmpleMilliseconds = 20'000;

// Each server is a job of its own, so that none needs to know another's port.
Server ServerOf(const std::string& job) { return {{{job, {"127.0.0.1:0"}}}, job, 0}; }

std::string AddressOf(const Server& server) {
  return server.target().substr(std::strlen("grpc://"));
}

std::string ClientDef(const Cluster& cluster) {
  return detail::ServerDefOf(cluster, "localhost", 0);
}

Floats NegateOn(const Context& context, const std::string& job) {
  const Handle result = Op(context, "Neg").On("/job:" + job).Input(Vector({1})).Run();
  EXPECT_EQ(result.device(), "/job:" + job + "/replica:0/task:0/device:CPU:0");
  return Values(result);
}

TEST(ServerDefs, AnUpdateKeepsTheContextsIdAndANewClusterChangesIt) {
  const Server first = ServerOf("first");
  const Server second = ServerOf("second");
  const std::string one = ClientDef({{"first", {AddressOf(first)}}});
  const std::string both =
      ClientDef({{"first", {AddressOf(first)}}, {"second", {AddressOf(second)}}});
  const Context context;
  const auto update = [&] {
    Call(TFE_ContextUpdateServerDefWithTimeout, context.get(), kKeepAliveSeconds, both.data(),
         both.size(), kAmpleMilliseconds);
  };
  EXPECT_TRUE(Fails(TF_FAILED_PRECONDITION, "no cluster to update", update));

  Call([&](TF_Status* status) {
    TFE_ContextSetServerDefWithTimeout(context.get(), kKeepAliveSeconds, one.data(), one.size(),
                                       kAmpleMilliseconds, status, false);
  });
  EXPECT_EQ(NegateOn(context, "first"), Floats{-1});
  const uint64_t id = TFE_GetContextId(context.get());

  update();
  EXPECT_EQ(NegateOn(context, "second"), Floats{-1});
  EXPECT_EQ(TFE_GetContextId(context.get()), id);

  Call([&](TF_Status* status) {
    TFE_ContextSetServerDefWithTimeoutAndRetries(context.get(), kKeepAliveSeconds, one.data(),
                                                 one.size(), kAmpleMilliseconds, 1, status, false);
  });
  EXPECT_EQ(context.devices().size(), 2);
  EXPECT_NE(TFE_GetContextId(context.get()), id);
}

TEST(ServerDefs, AnAbsentTaskIsGivenUpOnAfterTheTimeoutOfEachTry) {
  // The port is ours, and nothing listens on it.
  const int reserved = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof(address);
  ASSERT_EQ(bind(reserved, reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(getsockname(reserved, reinterpret_cast<sockaddr*>(&address), &size), 0);
  const std::string where = "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  const std::string def = ClientDef({{"absent", {where}}});
  const Context context;
  const auto start = std::chrono::steady_clock::now();
  EXPECT_TRUE(Fails(TF_DEADLINE_EXCEEDED, where, [&] {
    Call([&](TF_Status* status) {
      TFE_ContextSetServerDefWithTimeoutAndRetries(context.get(), kKeepAliveSeconds, def.data(),
                                                   def.size(), 20, 3, status, false);
    });
  }));
  const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
  EXPECT_GT(waited.count(), 0.06);
  EXPECT_LT(waited.count(), 10);
  close(reserved);
}

TEST(ServerDefs, ALocalOnlyContextCoordinatesWithItself) {
  const Context context;
  const auto insert = [&] { Call(TFE_InsertConfigKeyValue, context.get(), "key", "value"); };
  EXPECT_TRUE(Fails(TF_FAILED_PRECONDITION, "in no cluster", insert));
  const std::string def = detail::ServerDefOf({{"alone", {"127.0.0.1:0"}}}, "alone", 0);
  Call(TFE_InitializeLocalOnlyContext, context.get(), kKeepAliveSeconds, def.data(), def.size());
  insert();
  EXPECT_EQ(detail::CallForText(TFE_GetConfigKeyValue, context.get(), "key", kAmpleMilliseconds),
            "value");
}

TEST(Servers, AreJoinedOnceTheyAreStopped) {
  const std::string def = detail::ServerDefOf({{"worker", {"127.0.0.1:0"}}}, "worker", 0);
  const Owned<TF_Server, TF_DeleteServer> server(Call(TF_NewServer, def.data(), def.size()));
  Call(TF_ServerStart, server.get());
  auto joined = std::async(std::launch::async, [&] { Call(TF_ServerJoin, server.get()); });
  EXPECT_EQ(joined.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
  Call(TF_ServerStop, server.get());
  joined.get();
  EXPECT_TRUE(
      Fails(TF_FAILED_PRECONDITION, "stopped", [&] { Call(TF_ServerStart, server.get()); }));
}

}  // namespace
}  // namespace anabranch
