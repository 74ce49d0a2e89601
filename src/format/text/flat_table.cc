#include "format/text/flat_table.h"

#include <flatbuffers/flatbuffers.h>

namespace ab {
namespace {

flatbuffers::Verifier VerifierOf(const Tensor& buffer) {
  return {buffer.data<uint8_t>(), buffer.byte_size()};
}

void RequireSound(bool is_sound) {
  if (!is_sound) throw DamagedTokenizer("a part of it lies outside it");
}

Tensor Aligned(const Tensor& buffer) {
  RequireSound(buffer.byte_size() > sizeof(uint32_t) &&
               buffer.byte_size() < FLATBUFFERS_MAX_BUFFER_SIZE);
  return reinterpret_cast<uintptr_t>(buffer.bytes()) % alignof(uint32_t) == 0 ? buffer
                                                                              : buffer.Clone();
}

std::string_view AsText(std::span<const uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

Error DamagedTokenizer(std::string_view problem) {
  return InvalidArgument("the tokenizer's model is damaged: {}. Export it again.", problem);
}

FlatTable::FlatTable(const Tensor& buffer)
    : buffer_(Aligned(buffer)), table_(TableAt(std::as_const(buffer_).data<uint8_t>())) {}

FlatTable::FlatTable(Tensor buffer, const uint8_t* reference)
    : buffer_(std::move(buffer)), table_(TableAt(reference)) {}

std::string_view FlatTable::Text(int field) const { return AsText(Vector<uint8_t>(field)); }

std::string_view FlatTable::TextAt(int field, size_t index) const {
  const std::span<const uint32_t> references = Vector<uint32_t>(field);
  RequireSound(index < references.size());
  return AsText(VectorAt(reinterpret_cast<const uint8_t*>(&references[index]), 1));
}

FlatTable FlatTable::Child(int field) const { return {buffer_, Find(field, sizeof(uint32_t))}; }

const uint8_t* FlatTable::Follow(const uint8_t* reference) const {
  const uint32_t offset = VerifierOf(buffer_).VerifyOffset(reference - buffer_.data<uint8_t>());
  RequireSound(offset != 0);
  return reference + offset;
}

const uint8_t* FlatTable::TableAt(const uint8_t* reference) const {
  if (reference == nullptr) return nullptr;
  const uint8_t* table = Follow(reference);
  RequireSound(VerifierOf(buffer_).VerifyTableStart(table));
  return table;
}

std::span<const uint8_t> FlatTable::VectorAt(const uint8_t* reference, size_t element_size) const {
  if (reference == nullptr) return {};
  const uint8_t* vector = Follow(reference);
  RequireSound(VerifierOf(buffer_).VerifyVectorOrString(vector, element_size));
  return {vector + sizeof(uint32_t), flatbuffers::ReadScalar<uint32_t>(vector) * element_size};
}

const uint8_t* FlatTable::Find(int field, size_t size) const {
  if (table_ == nullptr) return nullptr;
  const size_t offset = reinterpret_cast<const flatbuffers::Table*>(table_)->GetOptionalFieldOffset(
      flatbuffers::FieldIndexToOffset(field));
  if (offset == 0) return nullptr;
  RequireSound(VerifierOf(buffer_).Verify(table_ - buffer_.data<uint8_t>() + offset, size));
  return table_ + offset;
}

}  // namespace ab
