#include "cli/commands.h"

int main(int argc, char** argv) { return anabranch::cli::Main(argc, argv); }
