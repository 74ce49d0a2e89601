#include "tensorflow/c/logging.h"

#include <cstdlib>

#include "api/helpers.h"

namespace anabranch {
namespace {

class Logging : public testing::Test {
 protected:
  Logging() {
    // A listener cannot be removed, so the tests share one.
    static bool is_listening = false;
    if (!std::exchange(is_listening, true))
      TF_RegisterLogListener([](const char* line) { lines_ += std::string(line) + "\n"; });
    lines_.clear();
  }

  static inline std::string lines_;
};

TEST_F(Logging, GoesToListenersAndOnlyOnRequest) {
  const Context context;
  Apply(context, "Abs", {Vector({1})});
  TF_Log(TF_FATAL, "%d left", 3);
  detail::Call(TFE_ContextSetLogDevicePlacement, context.get(), 1);
  Apply(context, "Neg", {Vector({1})});
  EXPECT_EQ(lines_,
            "3 left\nExecuting op Neg in device /job:localhost/replica:0/task:0/device:CPU:0\n");
}

TEST_F(Logging, IsAsVerboseAsTheEnvironmentSays) {
  setenv("TF_CPP_MAX_VLOG_LEVEL", "2", 1);
  for (const int level : {1, 2, 3}) TF_VLog(level, "level %d", level);
  TF_DVLog(0, "only in TensorFlow's debug builds");
  unsetenv("TF_CPP_MAX_VLOG_LEVEL");
  TF_VLog(1, "by default");
  EXPECT_EQ(lines_, "level 1\nlevel 2\n");
}

}  // namespace
}  // namespace anabranch
