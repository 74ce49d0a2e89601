// The one list of ops that touch files. Every door is tested against it.
#pragma once

#include <string>
#include <vector>

struct FileOp {
  std::string name;
  // Of the strings `path`, `paths` (a list of it), `folder` and `records` (beside it), `word`,
  // `words`, `blank` and `blanks`, the tables `table` and `table_ref`, the int64 `one` and `zeros`,
  // the int32 `small`, and `writer`.
  std::vector<std::string> inputs;
  std::string attrs;  // As text.
  bool writes;
  bool has_output;
  bool is_dataset = false;  // Its files are opened when something pulls from it.
};

inline std::vector<FileOp> FileOps() {
  const auto type = [](const std::string& name, bool is_list) {
    return "attr { key: '" + name + "' value { " +
           (is_list ? "list { type: DT_STRING }" : "type: DT_STRING") + " } }";
  };
  const std::string columns =
      "attr { key: 'key_index' value { i: -2 } } attr { key: 'value_index' value { i: -1 } }";
  return {
      {"CreateSummaryFileWriter", {"writer", "folder", "small", "small", "word"}, "", true, false},
      {"FixedLengthRecordDataset", {"path", "one", "one", "one", "one"}, "", false, false, true},
      {"FixedLengthRecordDatasetV2",
       {"path", "one", "one", "one", "one", "blank"},
       "",
       false,
       false,
       true},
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
      {"TFRecordDataset", {"records", "blank", "one"}, "", false, false, true},
      {"TFRecordDatasetV2", {"records", "blank", "one", "zeros"}, "", false, false, true},
      {"TextLineDataset", {"path", "blank", "one"}, "", false, false, true},
      {"WriteFile", {"path", "word"}, "", true, false},
  };
}
