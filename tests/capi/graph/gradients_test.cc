#include "capi/fixture.h"

namespace capi_test {
namespace {

using GraphGradients = Fixture;

TEST_F(GraphGradients, StartFromOnesOrFromWhatIsGiven) {
  TF_Output x = Constant(graph_, "x", 3);
  TF_Output y = Add(graph_, "Square", "y", {x});
  TF_Output ten = Constant(graph_, "ten", 10);
  TF_Output gradient{};
  TF_AddGradients(graph_, &y, 1, &x, 1, nullptr, status_, &gradient);
  EXPECT_EQ(Fetch(gradient), Floats{6});
  TF_AddGradients(graph_, &y, 1, &x, 1, &ten, status_, &gradient);
  EXPECT_EQ(Fetch(gradient), Floats{60});
  EXPECT_TRUE(std::string(TF_OperationName(gradient.oper)).starts_with("gradients_1/"));
}

TEST_F(GraphGradients, GoUnderAPrefixThatIsFree) {
  TF_Output x = Constant(graph_, "x", 3);
  TF_Output y = Add(graph_, "Square", "y", {x});
  TF_Output gradient{};
  TF_AddGradientsWithPrefix(graph_, "slope", &y, 1, &x, 1, nullptr, status_, &gradient);
  ASSERT_EQ(Fetch(gradient), Floats{6});
  EXPECT_TRUE(std::string(TF_OperationName(gradient.oper)).starts_with("slope/"));
  TF_AddGradientsWithPrefix(graph_, "slope", &y, 1, &x, 1, nullptr, status_, &gradient);
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "'slope'"));
}

}  // namespace
}  // namespace capi_test
