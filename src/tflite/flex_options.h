// A custom operator's options, if they are a FlexBuffer. Most are a map.
#pragma once

#include "tflite/file.h"
// That configures this.
#include <flatbuffers/flexbuffers.h>

namespace ab::tflite {

class FlexOptions {
 public:
  explicit FlexOptions(const fb::Operator& op) : bytes_(ListOf<uint8_t>(op.custom_options())) {
    Require(flexbuffers::VerifyBuffer(bytes_.data(), bytes_.size()), "its options are damaged");
  }

  flexbuffers::Reference root() const { return flexbuffers::GetRoot(bytes_); }

  bool Has(const char* key) const { return !root().AsMap()[key].IsNull(); }
  int32_t Int(const char* key) const { return Number(key).AsInt32(); }
  float Float(const char* key) const { return Number(key).AsFloat(); }
  Dims Ints(const char* key) const {
    const flexbuffers::Reference list = root().AsMap()[key];
    Require(list.IsTypedVector() || list.IsVector(), "it lacks the list '{}'", key);
    Dims values;
    const auto take = [&](const auto& items) {
      for (size_t i = 0; i < items.size(); ++i) values.push_back(items[i].AsInt32());
    };
    list.IsVector() ? take(list.AsVector()) : take(list.AsTypedVector());
    return values;
  }

 private:
  flexbuffers::Reference Number(const char* key) const {
    const flexbuffers::Reference value = root().AsMap()[key];
    Require(value.IsNumeric() || value.IsBool(), "it lacks the option '{}'", key);
    return value;
  }

  std::vector<uint8_t> bytes_;  // A copy, as the file need not align them.
};

}  // namespace ab::tflite
