#include "base/os/program.h"
#include "cli/commands.h"

int main(int argc, char** argv) {
  os::PrepareStandardStreams();
  return anabranch::cli::Main(argc, argv);
}
