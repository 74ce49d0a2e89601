// Between generated messages and plain values. Only source files in src/format include this.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "format/proto/attrs.h"
#include "format/schema/graph.pb.h"

namespace ab {

namespace schema = ::anabranch::schema;

// Throws INVALID_ARGUMENT.
void ParseInto(google::protobuf::Message& message, std::string_view bytes);
// Throws INVALID_ARGUMENT beyond protobuf's limit of 2 GiB.
std::string Serialize(const google::protobuf::Message& message);

// A message for one scope. A small one, such as a node, lies wholly on the stack.
template <class Message>
class Parsed {
 public:
  explicit Parsed(std::string_view bytes) { ParseInto(*message_, bytes); }

  const Message& operator*() const { return *message_; }
  const Message* operator->() const { return message_; }

 private:
  alignas(std::max_align_t) std::array<char, 4096> block_;
  google::protobuf::Arena arena_{block_.data(), block_.size()};
  Message* message_ = google::protobuf::Arena::CreateMessage<Message>(&arena_);
};

inline DType FromProto(schema::DataType type) { return static_cast<DType>(type); }
Shape FromProto(const schema::TensorShapeProto& proto);
Tensor FromProto(const schema::TensorProto& proto);
AttrValue FromProto(const schema::AttrValue& proto);
Attrs FromProto(const google::protobuf::RepeatedPtrField<schema::AttrEntry>& entries);

inline schema::DataType ToProto(DType type) { return static_cast<schema::DataType>(type); }
void ToProto(const Shape& shape, schema::TensorShapeProto* proto);
void ToProto(const Tensor& tensor, schema::TensorProto* proto);
void ToProto(const AttrValue& value, schema::AttrValue* proto);
void ToProto(const Attrs& attrs, google::protobuf::RepeatedPtrField<schema::AttrEntry>* entries);

// The elements alone, in the list for their dtype, as V1 checkpoints hold them. Reading throws
// INVALID_ARGUMENT unless every element is there.
Tensor FromValueList(const schema::TensorProto& proto, DType dtype, const Shape& shape);
void ToValueList(const Tensor& tensor, schema::TensorProto* proto);

}  // namespace ab
