// Ops on whole files.
#include "base/file.h"
#include "framework/op.h"

namespace ab {
namespace {

// The effect keeps a file's contents from being folded into a plan.
const Op kReadFile =
    Define("ReadFile(filename: string) -> (contents: string)")
        .HasEffect(Effect::kReads)
        .UsesFiles()
        .Shape([](Inference& c) { c.SetShape(0, c.shape(0, 0)); })
        .Kernel([](Call& call) { call.output(0).scalar<String>() = ReadFile(call.PathIn(0)); });

const Op kWriteFile = Define("WriteFile(filename: string, contents: string) -> ()")
                          .Stateful()
                          .UsesFiles()
                          .Shape([](Inference& c) {
                            c.shape(0, 0);
                            c.shape(1, 0);
                          })
                          .Kernel([](Call& call) {
                            const Path path = call.PathIn(0);
                            CreateFolders(path.Parent());
                            WriteFileAtomically(path, call.input(1).scalar<String>());
                          });

}  // namespace
}  // namespace ab
