// A graph is walked field by field, so that only one node is ever held as a message and functions
// are not parsed at all.
#include "format/proto/graph_def.h"

#include <google/protobuf/unknown_field_set.h>

#include "format/bytes/wire.h"
#include "format/proto/generated.h"

namespace ab {
namespace {

using google::protobuf::RepeatedPtrField;
using TextMap = std::map<std::string, std::string>;

std::string OtherFields(const google::protobuf::Message& message) {
  std::string bytes;
  const auto& unknown = message.GetReflection()->GetUnknownFields(message);
  if (!unknown.empty()) unknown.SerializeToString(&bytes);
  return bytes;
}

void SetOtherFields(const std::string& bytes, google::protobuf::Message* message) {
  if (!bytes.empty()) ParseInto(*message, bytes);
}

NodeDef NodeFromProto(const schema::NodeDef& proto) try {
  return {proto.name(),
          proto.op(),
          {proto.input().begin(), proto.input().end()},
          FromProto(proto.attr()),
          proto.device(),
          OtherFields(proto)};
} catch (const Error& error) {
  throw error.Within(fmt::format("{} '{}'", proto.op(), proto.name()));
}

void NodeToProto(const NodeDef& node, schema::NodeDef* proto) {
  SetOtherFields(node.other_fields, proto);
  proto->set_name(node.name);
  proto->set_op(node.op);
  for (const std::string& input : node.inputs) proto->add_input(input);
  proto->set_device(node.device);
  ToProto(node.attrs, proto->mutable_attr());
}

Parameter ParameterFromProto(const schema::OpDef::ArgDef& proto) {
  return {.name = proto.name(),
          .type = FromProto(proto.type()),
          .type_attr = proto.type_attr(),
          .type_list_attr = proto.type_list_attr(),
          .number_attr = proto.number_attr(),
          .is_ref = proto.is_ref(),
          .other_fields = OtherFields(proto)};
}

void ParameterToProto(const Parameter& parameter, schema::OpDef::ArgDef* proto) {
  SetOtherFields(parameter.other_fields, proto);
  proto->set_name(parameter.name);
  proto->set_type(ToProto(parameter.type));
  proto->set_type_attr(parameter.type_attr);
  proto->set_number_attr(parameter.number_attr);
  proto->set_type_list_attr(parameter.type_list_attr);
  proto->set_is_ref(parameter.is_ref);
}

AttrKind ParseAttrKind(const schema::OpDef::AttrDef& proto) {
  for (int i = static_cast<int>(AttrKind::kString); i < static_cast<int>(AttrKind::kEmptyList);
       ++i) {
    if (ToString(static_cast<AttrKind>(i)) == proto.type()) return static_cast<AttrKind>(i);
  }
  throw InvalidArgument("the attribute '{}' is of the unknown kind '{}'", proto.name(),
                        proto.type());
}

AttrSpec AttrSpecFromProto(const schema::OpDef::AttrDef& proto) {
  AttrSpec spec{proto.name(), ParseAttrKind(proto)};
  if (proto.has_default_value()) spec.default_value = FromProto(proto.default_value());
  if (proto.has_minimum()) spec.minimum = proto.minimum();
  const schema::AttrValue::ListValue& allowed = proto.allowed_values().list();
  for (const int type : allowed.type()) spec.allowed_types.push_back(DType{type});
  spec.allowed_strings.assign(allowed.s().begin(), allowed.s().end());
  spec.other_fields = OtherFields(proto);
  return spec;
}

void AttrSpecToProto(const AttrSpec& spec, schema::OpDef::AttrDef* proto) {
  SetOtherFields(spec.other_fields, proto);
  proto->set_name(spec.name);
  proto->set_type(std::string(ToString(spec.kind)));
  if (spec.default_value) ToProto(*spec.default_value, proto->mutable_default_value());
  proto->set_has_minimum(spec.minimum.has_value());
  proto->set_minimum(spec.minimum.value_or(0));
  for (const DType type : spec.allowed_types) {
    proto->mutable_allowed_values()->mutable_list()->add_type(ToProto(type));
  }
  for (const std::string& text : spec.allowed_strings) {
    proto->mutable_allowed_values()->mutable_list()->add_s(text);
  }
}

Signature SignatureFromProto(const schema::OpDef& proto) {
  Signature signature{proto.name()};
  for (const auto& input : proto.input_arg()) signature.inputs.push_back(ParameterFromProto(input));
  for (const auto& output : proto.output_arg()) {
    signature.outputs.push_back(ParameterFromProto(output));
  }
  for (const auto& attr : proto.attr()) signature.attrs.push_back(AttrSpecFromProto(attr));
  signature.control_outputs.assign(proto.control_output().begin(), proto.control_output().end());
  signature.is_stateful = proto.is_stateful();
  signature.other_fields = OtherFields(proto);
  return signature;
}

void SignatureToProto(const Signature& signature, schema::OpDef* proto) {
  SetOtherFields(signature.other_fields, proto);
  proto->set_name(signature.name);
  for (const Parameter& input : signature.inputs) ParameterToProto(input, proto->add_input_arg());
  for (const Parameter& output : signature.outputs) {
    ParameterToProto(output, proto->add_output_arg());
  }
  for (const AttrSpec& attr : signature.attrs) AttrSpecToProto(attr, proto->add_attr());
  for (const std::string& name : signature.control_outputs) proto->add_control_output(name);
  proto->set_is_stateful(signature.is_stateful);
}

TextMap MapFromProto(const RepeatedPtrField<schema::TextEntry>& entries) {
  TextMap map;
  for (const schema::TextEntry& entry : entries) map[entry.key()] = entry.value();
  return map;
}

void MapToProto(const TextMap& map, RepeatedPtrField<schema::TextEntry>* entries) {
  for (const auto& [key, value] : map) {
    schema::TextEntry* entry = entries->Add();
    entry->set_key(key);
    entry->set_value(value);
  }
}

void ParseLibrary(std::string_view bytes, GraphDef& graph) {
  std::string other_fields;
  for (const Field& field : Fields(bytes)) {
    if (field.IsBytes(schema::FunctionDefLibrary::kFunctionFieldNumber)) {
      const std::string_view signature =
          FindField(field.bytes, schema::FunctionDef::kSignatureFieldNumber);
      graph.functions.push_back({std::string(FindField(signature, schema::OpDef::kNameFieldNumber)),
                                 std::string(field.bytes)});
    } else if (field.IsBytes(schema::FunctionDefLibrary::kGradientFieldNumber)) {
      const Parsed<schema::GradientDef> gradient(field.bytes);
      graph.gradients[gradient->function_name()] = gradient->gradient_func();
    } else {
      other_fields += field.whole;
    }
  }
  // Kept as a second library, which any parser merges with the first.
  if (!other_fields.empty()) {
    AppendField(graph.other_fields, schema::GraphDef::kLibraryFieldNumber, other_fields);
  }
}

std::string SerializeLibrary(const GraphDef& graph) {
  std::string bytes;
  for (const SerializedFunction& function : graph.functions) {
    AppendField(bytes, schema::FunctionDefLibrary::kFunctionFieldNumber, function.bytes);
  }
  for (const auto& [function, gradient] : graph.gradients) {
    schema::GradientDef proto;
    proto.set_function_name(function);
    proto.set_gradient_func(gradient);
    AppendField(bytes, schema::FunctionDefLibrary::kGradientFieldNumber, Serialize(proto));
  }
  return bytes;
}

Versions ParseVersions(std::string_view bytes) {
  const Parsed<schema::VersionDef> proto(bytes);
  return {proto->producer(),
          proto->min_consumer(),
          {proto->bad_consumers().begin(), proto->bad_consumers().end()}};
}

size_t CountFields(std::string_view message, int number) {
  size_t count = 0;
  for (const Field& field : Fields(message)) count += field.IsBytes(number) ? 1 : 0;
  return count;
}

}  // namespace

GraphDef ParseGraphDef(std::string_view bytes) try {
  GraphDef graph;
  graph.nodes.reserve(CountFields(bytes, schema::GraphDef::kNodeFieldNumber));
  for (const Field& field : Fields(bytes)) {
    if (field.IsBytes(schema::GraphDef::kNodeFieldNumber)) {
      graph.nodes.push_back(ParseNodeDef(field.bytes));
    } else if (field.IsBytes(schema::GraphDef::kLibraryFieldNumber)) {
      ParseLibrary(field.bytes, graph);
    } else if (field.IsBytes(schema::GraphDef::kVersionsFieldNumber)) {
      graph.versions = ParseVersions(field.bytes);
    } else {
      graph.other_fields += field.whole;
    }
  }
  return graph;
} catch (const Error& error) {
  throw error.Within("cannot parse the GraphDef");
}

FunctionDef ParseFunctionDef(std::string_view bytes) {
  const Parsed<schema::FunctionDef> proto(bytes);
  FunctionDef function{.signature = SignatureFromProto(proto->signature()),
                       .returns = MapFromProto(proto->ret()),
                       .control_returns = MapFromProto(proto->control_ret()),
                       .attrs = FromProto(proto->attr()),
                       .other_fields = OtherFields(*proto)};
  function.nodes.reserve(proto->node_def_size());
  for (const schema::NodeDef& node : proto->node_def()) {
    function.nodes.push_back(NodeFromProto(node));
  }
  return function;
}

NodeDef ParseNodeDef(std::string_view bytes) {
  return NodeFromProto(*Parsed<schema::NodeDef>(bytes));
}

std::string SerializeGraphDef(const GraphDef& graph) {
  std::string bytes;
  for (const NodeDef& node : graph.nodes) {
    AppendField(bytes, schema::GraphDef::kNodeFieldNumber, SerializeNodeDef(node));
  }
  AppendField(bytes, schema::GraphDef::kLibraryFieldNumber, SerializeLibrary(graph));
  AppendField(bytes, schema::GraphDef::kVersionsFieldNumber, SerializeVersions(graph.versions));
  bytes += graph.other_fields;
  return bytes;
}

std::string SerializeFunctionDef(const FunctionDef& function) {
  schema::FunctionDef proto;
  SetOtherFields(function.other_fields, &proto);
  SignatureToProto(function.signature, proto.mutable_signature());
  for (const NodeDef& node : function.nodes) NodeToProto(node, proto.add_node_def());
  MapToProto(function.returns, proto.mutable_ret());
  MapToProto(function.control_returns, proto.mutable_control_ret());
  ToProto(function.attrs, proto.mutable_attr());
  return Serialize(proto);
}

std::string SerializeNodeDef(const NodeDef& node) {
  schema::NodeDef proto;
  NodeToProto(node, &proto);
  return Serialize(proto);
}

std::string SerializeVersions(const Versions& versions) {
  schema::VersionDef proto;
  proto.set_producer(versions.producer);
  proto.set_min_consumer(versions.min_consumer);
  for (const int consumer : versions.bad_consumers) proto.add_bad_consumers(consumer);
  return Serialize(proto);
}

std::string SerializeOpDef(const Signature& signature) {
  schema::OpDef proto;
  SignatureToProto(signature, &proto);
  return Serialize(proto);
}

std::string SerializeOpList(const std::vector<const Signature*>& signatures) {
  constexpr int kOpField = 1;
  std::string bytes;
  for (const Signature* signature : signatures) {
    AppendField(bytes, kOpField, SerializeOpDef(*signature));
  }
  return bytes;
}

}  // namespace ab
