#pragma once

namespace anabranch::cli {

// The program under the name tensorflow_model_server. Returns the exit status.
int ModelServerMain(int argc, char** argv);

}  // namespace anabranch::cli
