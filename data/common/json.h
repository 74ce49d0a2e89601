#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace anabranch::data {

using Json = nlohmann::ordered_json;

// Names in a model need not be UTF-8, and only ASCII is safe on every terminal.
inline std::string Dump(const Json& json, int indent = 2) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace anabranch::data
