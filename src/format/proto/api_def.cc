#include "format/proto/api_def.h"

#include <algorithm>

#include "format/bytes/wire.h"
#include "format/proto/generated.h"
#include "format/proto/text_format.h"
#include "format/schema/api_def.pb.h"

namespace ab {
namespace {

// Field numbers of OpList, and of the documentation in OpDef, which our schema leaves out.
constexpr int kOp = 1;
constexpr int kSummary = 5;
constexpr int kDescription = 6;
constexpr int kArgDescription = 2;
constexpr int kAttrDescription = 4;

template <class Source, class Item>
void Describe(const Source& source, int description_field, Item& item) {
  item.set_name(source.name());
  item.set_rename_to(source.name());
  item.set_description(std::string(FindField(Serialize(source), description_field)));
}

schema::ApiDef FromOpDef(std::string_view bytes) {
  const Parsed<schema::OpDef> op(bytes);
  schema::ApiDef api;
  api.set_graph_op_name(op->name());
  api.set_visibility(schema::ApiDef::VISIBLE);
  api.add_endpoint()->set_name(op->name());
  for (const auto& input : op->input_arg()) {
    Describe(input, kArgDescription, *api.add_in_arg());
    api.add_arg_order(input.name());
  }
  for (const auto& output : op->output_arg()) Describe(output, kArgDescription, *api.add_out_arg());
  for (const auto& attr : op->attr()) {
    schema::ApiDef::Attr& added = *api.add_attr();
    Describe(attr, kAttrDescription, added);
    if (attr.has_default_value()) *added.mutable_default_value() = attr.default_value();
  }
  api.set_summary(std::string(FindField(bytes, kSummary)));
  api.set_description(std::string(FindField(bytes, kDescription)));
  return api;
}

// Rewrites each `key: <<END`, with the lines up to END, as one quoted string.
std::string QuoteHereDocuments(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    const size_t colon = line.find(':');
    const size_t value = colon == line.npos ? colon : line.find_first_not_of(' ', colon + 1);
    if (value == line.npos || !line.substr(value).starts_with("<<")) {
      plain.append(line) += '\n';
      text.remove_prefix(std::min(text.size(), line.size() + 1));
      continue;
    }
    const std::string marker = "\n" + std::string(line.substr(value + 2));
    const size_t end = text.find(marker, line.size());
    Require(end != text.npos, "nothing ends the text that starts at '{}'", line);
    plain.append(line.substr(0, value)) += '"';
    for (size_t i = line.size() + 1; i < end; ++i) {
      if (text[i] == '\n' || text[i] == '"' || text[i] == '\\') plain += '\\';
      plain += text[i] == '\n' ? 'n' : text[i];
    }
    plain += '"';
    text.remove_prefix(end + marker.size());
  }
  return plain;
}

template <class Items>
void MergeByName(const Items& changes, const std::string& op, Items& items) {
  for (const auto& change : changes) {
    const auto found = std::find_if(items.begin(), items.end(),
                                    [&](const auto& item) { return item.name() == change.name(); });
    if (found == items.end()) {
      throw FailedPrecondition("{} has no input, output or attribute '{}'", op, change.name());
    }
    if constexpr (requires { change.has_default_value(); }) {
      if (change.has_default_value()) found->clear_default_value();
    }
    found->MergeFrom(change);
  }
}

void MergeInto(schema::ApiDef& api, const schema::ApiDef& change) {
  const std::string& op = api.graph_op_name();
  if (change.visibility() != schema::ApiDef::DEFAULT_VISIBILITY)
    api.set_visibility(change.visibility());
  if (!change.endpoint().empty()) *api.mutable_endpoint() = change.endpoint();
  MergeByName(change.in_arg(), op, *api.mutable_in_arg());
  MergeByName(change.out_arg(), op, *api.mutable_out_arg());
  MergeByName(change.attr(), op, *api.mutable_attr());
  if (const auto& order = change.arg_order(); !order.empty()) {
    if (!std::is_permutation(order.begin(), order.end(), api.arg_order().begin(),
                             api.arg_order().end())) {
      throw FailedPrecondition("the arg_order of {} must name each of its inputs once", op);
    }
    *api.mutable_arg_order() = order;
  }
  if (!change.summary().empty()) api.set_summary(change.summary());
  std::string description = change.description().empty() ? api.description() : change.description();
  if (!change.description_prefix().empty())
    description.insert(0, change.description_prefix() + "\n");
  if (!change.description_suffix().empty()) description += "\n" + change.description_suffix();
  api.set_description(description);
}

}  // namespace

ApiDefs::ApiDefs(std::string_view op_list) try {
  for (const Field& field : Fields(op_list)) {
    if (!field.IsBytes(kOp)) continue;
    const schema::ApiDef api = FromOpDef(field.bytes);
    serialized_[api.graph_op_name()] = Serialize(api);
  }
} catch (const Error& error) {
  throw error.Within("the bytes are not a serialized OpList");
}

void ApiDefs::Merge(std::string_view text) {
  schema::ApiDefs changes;
  ParseInto(changes, ApiDefsTextToBinary(QuoteHereDocuments(text)));
  for (const schema::ApiDef& change : changes.op()) {
    const auto found = serialized_.find(change.graph_op_name());
    if (found == serialized_.end()) continue;
    schema::ApiDef api;
    ParseInto(api, found->second);
    MergeInto(api, change);
    found->second = Serialize(api);
  }
}

std::optional<std::string> ApiDefs::Find(std::string_view op) const {
  const auto found = serialized_.find(op);
  return found == serialized_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace ab
