// The one list of ops that touch files. Every door is tested against it.
#pragma once

#include <string>
#include <vector>

struct FileOp {
  std::string name;
  // Of the strings `path`, `paths` (a list of it), `word`, `words`, `blank` and `blanks`, and the
  // tables `table` and `table_ref`.
  std::vector<std::string> inputs;
  std::string attrs;  // As text.
  bool writes;
  bool has_output;
};

inline std::vector<FileOp> FileOps() {
  const auto type = [](const std::string& name, bool is_list) {
    return "attr { key: '" + name + "' value { " +
           (is_list ? "list { type: DT_STRING }" : "type: DT_STRING") + " } }";
  };
  const std::string columns =
      "attr { key: 'key_index' value { i: -2 } } attr { key: 'value_index' value { i: -1 } }";
  return {
      {"InitializeTableFromTextFile", {"table_ref", "path"}, columns, false, false},
      {"InitializeTableFromTextFileV2", {"table", "path"}, columns, false, false},
      {"MergeV2Checkpoints", {"paths", "path"}, "", true, false},
      {"ReadFile", {"path"}, "", false, true},
      {"Restore", {"path", "word"}, type("dt", false), false, true},
      {"RestoreSlice", {"path", "word", "blank"}, type("dt", false), false, true},
      {"RestoreV2", {"path", "words", "blanks"}, type("dtypes", true), false, true},
      {"Save", {"path", "words", "word"}, type("T", true), true, false},
      {"SaveSlices", {"path", "words", "blanks", "word"}, type("T", true), true, false},
      {"SaveV2", {"path", "words", "blanks", "word"}, type("dtypes", true), true, false},
      {"WriteFile", {"path", "word"}, "", true, false},
  };
}
