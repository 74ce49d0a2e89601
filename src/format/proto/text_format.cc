#include "format/proto/text_format.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <climits>

#include "base/fork.h"
#include "format/proto/generated.h"
#include "format/schema/api_def.pb.h"
#include "format/schema/cluster.pb.h"
#include "format/schema/saved_model.pb.h"

namespace ab {
namespace {

namespace protobuf = google::protobuf;

// Without a collector, protobuf logs its errors and warnings.
struct FirstError final : protobuf::io::ErrorCollector {
  void AddError(int line, int column, const std::string& message) override {
    if (!text.empty()) return;
    text = fmt::format("line {}, column {}: {}", line + 1, column + 1, message);
    if (text.ends_with('.')) text.pop_back();
  }

  std::string text;
};

// Text spells out the message inside an Any, under the name that it has in TensorFlow's package.
struct AnyTypes final : protobuf::TextFormat::Finder {
  const protobuf::Descriptor* FindAnyType(const protobuf::Message& /*message*/,
                                          const std::string& /*prefix*/,
                                          const std::string& name) const override {
    return name == "tensorflow.AssetFileDef" ? schema::AssetFileDef::descriptor()
                                             : schema::Opaque::descriptor();
  }
};

void ParseText(std::string_view text, protobuf::Message& message) {
  constexpr int kMostNesting = 100;  // The binary parser's limit.
  Require(text.size() <= INT_MAX, "protobuf text holds at most 2 GiB, not {} bytes", text.size());
  const ScopedForkDelay delay;  // Here and below, as reflection takes locks of the whole process.
  FirstError error;
  const AnyTypes any_types;
  protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.SetFinder(&any_types);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kMostNesting);
  protobuf::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  if (!parser.Parse(&stream, &message)) throw InvalidArgument("{}", error.text);
}

// Any's type_url is a `string`, and serializing one that is not UTF-8 would log.
void RequireAsciiTypeUrls(const schema::MetaGraphDef& meta_graph) {
  for (const auto& collection : meta_graph.collection_def()) {
    for (const protobuf::Any& any : collection.value().any_list().value()) {
      Require(std::ranges::all_of(any.type_url(), [](uint8_t c) { return c < 0x80; }),
              "a type URL in the collection '{}' is not ASCII", collection.key());
    }
  }
}

}  // namespace

// The tags and lengths of a binary graph include control characters, from its first node on.
bool LooksLikeText(std::string_view bytes) {
  return std::ranges::all_of(bytes.substr(0, 4096), [](uint8_t c) {
    return c >= ' ' || c == '\n' || c == '\r' || c == '\t';
  });
}

std::string GraphDefTextToBinary(std::string_view text) {
  schema::GraphDef graph;
  ParseText(text, graph);
  return Serialize(graph);
}

std::string GraphDefBinaryToText(std::string_view bytes) {
  const ScopedForkDelay delay;
  return Parsed<schema::GraphDef>(bytes)->DebugString();
}

std::string FunctionDefBinaryToText(std::string_view bytes) {
  const ScopedForkDelay delay;
  return Parsed<schema::FunctionDef>(bytes)->DebugString();
}

std::string AttrValueTextToBinary(std::string_view text) {
  schema::AttrValue value;
  ParseText(text, value);
  return Serialize(value);
}

std::string ApiDefsTextToBinary(std::string_view text) {
  schema::ApiDefs defs;
  ParseText(text, defs);
  return Serialize(defs);
}

std::string ServerDefTextToBinary(std::string_view text) {
  schema::ServerDef server;
  ParseText(text, server);
  return Serialize(server);
}

std::string SavedModelTextToBinary(std::string_view text) {
  schema::SavedModel model;
  ParseText(text, model);
  std::ranges::for_each(model.meta_graphs(), RequireAsciiTypeUrls);
  return Serialize(model);
}

}  // namespace ab
