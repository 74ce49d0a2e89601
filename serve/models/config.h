// Configuration files, which are protobuf's text format.
#pragma once

#include "serve/models/version.h"

namespace anabranch::serve {

std::string ReadWhole(const std::string& path);

// A field that we lack is logged and passed over. Throws with the line of any other fault.
void ParseText(const std::string& text, const std::string& path, google::protobuf::Message& into);

template <class T>
T ReadConfig(const std::string& path) {
  T config;
  if (!path.empty()) ParseText(ReadWhole(path), path, config);
  return config;
}

void CheckModelList(const api::ModelServerConfig& config);

// Throws PERMISSION_DENIED unless each model's folder, with links followed, is in one of these.
void RequireInside(const api::ModelServerConfig& config, const std::vector<std::string>& folders);

}  // namespace anabranch::serve
