#pragma once

#include <filesystem>
#include <string>

#include "anabranch/c_api.h"
#include "anabranch/cpp/error.h"
#include "tensorflow/c/c_api_experimental.h"

namespace anabranch {

// Adds a shared library's ops, kernels and graph optimizer to the process. See docs/extending.md.
inline void LoadPlugin(const std::string& path) {
  // Without a slash, the loader would search the system's folders and not the current one.
  const std::string slashes = {'/', static_cast<char>(std::filesystem::path::preferred_separator)};
  const std::string file = path.find_first_of(slashes) == std::string::npos ? "./" + path : path;
  TF_DeletePluggableDeviceLibraryHandle(detail::Call(TF_LoadPluggableDeviceLibrary, file.c_str()));
}

// See AB_LoadPjrtPlugin.
inline void LoadPjrtPlugin(const std::string& plugin) {
  detail::Call(AB_LoadPjrtPlugin, plugin.c_str());
}

}  // namespace anabranch
