// Ops on whole files.
#include "base/file.h"
#include "framework/op.h"

namespace ab {
namespace {

std::string PathOf(const Call& call) { return std::string(call.input(0).scalar<String>().view()); }

// The effect keeps a file's contents from being folded into a plan.
const Op kReadFile =
    Define("ReadFile(filename: string) -> (contents: string)")
        .HasEffect(Effect::kReads)
        .Shape([](Inference& c) { c.SetShape(0, c.shape(0, 0)); })
        .Kernel([](Call& call) { call.output(0).scalar<String>() = ReadFile(PathOf(call)); });

const Op kWriteFile = Define("WriteFile(filename: string, contents: string) -> ()")
                          .Stateful()
                          .Shape([](Inference& c) {
                            c.shape(0, 0);
                            c.shape(1, 0);
                          })
                          .Kernel([](Call& call) {
                            const std::string path = PathOf(call);
                            CreateFolders(ParentFolder(path));
                            WriteFileAtomically(path, call.input(1).scalar<String>());
                          });

}  // namespace
}  // namespace ab
