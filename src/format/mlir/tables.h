// The strings, types and attributes that a module's operations refer to by number.
#pragma once

#include <span>

#include "format/mlir/cursor.h"
#include "format/mlir/module.h"

namespace ab::mlir {

// Each entry is decoded when it is first asked for, into the module.
class Tables {
 public:
  Tables(Module& module, std::string_view strings);

  // `dialects` are their names, by number.
  void Index(std::span<const std::string_view> dialects, std::string_view sizes,
             std::string_view encodings);

  std::string_view String(uint64_t index) const { return At(strings_, index, "string"); }
  const Type* TypeAt(uint64_t index);
  const Attribute* AttributeAt(uint64_t index);

 private:
  enum class Dialect : uint8_t { kOther, kBuiltin, kVhlo };

  template <class T>
  struct Entry {
    Dialect dialect;
    std::string_view encoding;
    const T* decoded = nullptr;
  };

  template <class T, class F>
  const T* Decoded(Entry<T>& entry, std::deque<T>& all, const F& decode);
  Type DecodeType(Cursor in);
  Type DecodeTensorType(Cursor in);
  Type DecodeQuantizedType(Cursor in, bool has_axis);
  Attribute DecodeBuiltin(Cursor in);
  Attribute DecodeVhlo(Cursor in);
  Attribute DecodeNumber(Cursor in, bool is_float);
  Attribute DecodeList(Cursor in, Attribute::Kind kind);

  Module& module_;
  std::vector<std::string_view> strings_;
  std::vector<Entry<Attribute>> attributes_;
  std::vector<Entry<Type>> types_;
  int depth_ = 0;
};

}  // namespace ab::mlir
