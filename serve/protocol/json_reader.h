// The bodies of REST requests. They are JSON with NaN and Infinity, and {"b64": ...} for bytes.
#pragma once

#include <simdjson.h>

#include "serve/protocol/job.h"

namespace anabranch::serve {

class JsonRequest {
 public:
  // A body with so much spare capacity is not copied.
  static constexpr size_t kPadding = simdjson::SIMDJSON_PADDING;

  explicit JsonRequest(std::string body);

  const std::string& signature_name() const { return signature_name_; }
  // Whether it has "instances" and not "inputs".
  bool has_rows() const { return has_rows_; }

  NamedTensors Inputs(const std::vector<TensorSpec>& specs, size_t room);
  api::Input Examples();

 private:
  // Calls visit(key, value) for each member of the body.
  template <class F>
  void ForEachMember(const F& visit);

  std::string body_;
  simdjson::ondemand::parser parser_;
  simdjson::ondemand::document document_;
  std::string signature_name_;
  bool has_rows_ = false;
  int tensor_members_ = 0;
};

}  // namespace anabranch::serve
