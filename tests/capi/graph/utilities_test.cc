#include <netinet/in.h>
#include <unistd.h>

#include <cstdlib>

#include "capi/fixture.h"
#include "capi/proto.h"

namespace capi_test {
namespace {

using Utilities = Fixture;

TEST_F(Utilities, PrintGraphsAndFunctionsAsText) {
  const TF_Output x = Placeholder(graph_, "x");
  const TF_Output y = Add(graph_, "Neg", "y", {x});
  const Function function(TF_GraphToFunction(graph_, "negate", 0, -1, nullptr, 1, &x, 1, &y,
                                             nullptr, nullptr, nullptr, status_));
  size_t length = 0;
  const auto take = [&](const char* owned) {
    std::string text = owned;
    std::free(const_cast<char*>(owned));
    EXPECT_EQ(text.size(), length);
    return text;
  };
  EXPECT_TRUE(proto::Has(take(TF_GraphDebugString(graph_, &length)), "op: \"Neg\""));
  EXPECT_TRUE(proto::Has(take(TF_FunctionDebugString(function, &length)), "name: \"negate\""));
}

TEST_F(Utilities, TellWhetherAnOpTakesATypeOnADevice) {
  using Builder = Owned<TF_AttrBuilder, TF_DeleteAttrBuilder>;
  for (const auto& [type, device, code] : {std::tuple(TF_FLOAT, "CPU", TF_OK),
                                           {TF_STRING, "CPU", TF_NOT_FOUND},
                                           {TF_FLOAT, "GPU", TF_NOT_FOUND}}) {
    const Builder neg(TF_NewAttrBuilder("Neg"));
    TF_AttrBuilderSetType(neg, "T", type);
    TF_AttrBuilderCheckCanRunOnDevice(neg, device, status_);
    EXPECT_TRUE(Is(code));
  }
  for (const auto& [type, code] : {std::pair(TF_STRING, TF_OK), {TF_BOOL, TF_NOT_FOUND}}) {
    const Builder parse(TF_NewAttrBuilder("ParseExampleV2"));
    const TF_DataType types[] = {TF_FLOAT, type};
    TF_AttrBuilderSetTypeList(parse, "Tdense", types, 2);
    TF_AttrBuilderCheckCanRunOnDevice(parse, "CPU", status_);
    EXPECT_TRUE(Is(code));
  }
}

TEST_F(Utilities, NameTheAttributeThatCountsAList) {
  EXPECT_STREQ(TF_GetNumberAttrForOpListInput("ConcatV2", 0, status_), "N");
  EXPECT_EQ(TF_GetNumberAttrForOpListInput("ConcatV2", 1, status_), nullptr);
  EXPECT_TRUE(Is(TF_NOT_FOUND));
}

TEST_F(Utilities, LeaveAProgramItsArguments) {
  std::string program = "program", flag = "--v=1";
  char* words[] = {program.data(), flag.data(), nullptr};
  int argc = 2;
  char** argv = words;
  TF_InitMain("usage", &argc, &argv);
  ASSERT_EQ(argc, 2);
  EXPECT_STREQ(argv[1], "--v=1");
}

TEST_F(Utilities, PickAPortThatCanBeBound) {
  const int port = TF_PickUnusedPortOrDie();
  ASSERT_GT(port, 0);
  const int descriptor = socket(AF_INET, SOCK_STREAM, 0);
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  EXPECT_EQ(bind(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
  close(descriptor);
}

}  // namespace
}  // namespace capi_test
