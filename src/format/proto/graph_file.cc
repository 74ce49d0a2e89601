#include "base/file.h"
#include "format/bytes/damage.h"
#include "format/proto/graph_def.h"
#include "format/proto/text_format.h"

namespace ab {

GraphDef ReadGraphDefFile(const std::string& path) {
  const std::string bytes = ReadFile(Path::OfHost(path));
  RefuseGitLfsPointer(path, bytes);
  // Both forms of a SavedModel start with its schema version, and no GraphDef does.
  Require(!bytes.starts_with('\x08') && !bytes.starts_with("saved_model_schema_version"),
          "'{}' is a SavedModel, not a GraphDef. Load its folder.", path);
  return Decoding(path, [&] {
    return LooksLikeText(bytes) ? ParseGraphDef(GraphDefTextToBinary(bytes)) : ParseGraphDef(bytes);
  });
}

}  // namespace ab
