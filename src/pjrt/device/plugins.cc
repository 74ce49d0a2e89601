#include "pjrt/device/plugins.h"

#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "base/file.h"
#include "base/os/libraries.h"
#include "base/os/names.h"
#include "base/os/process.h"
#include "pjrt/device/client.h"

namespace ab::pjrt {
namespace {

struct Registry {
  RecursiveMutex mutex;
  std::map<void*, std::unique_ptr<Client>> clients;  // By library.
  std::vector<std::unique_ptr<Device>> devices;
  bool has_read_environment = false;
};

Registry& TheRegistry() {
  static Registry& registry = *new Registry;
  return registry;
}

std::string VariableOrEmpty(const char* name) { return os::Variable(name).value_or(""); }

std::vector<std::string> SplitAt(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, separator)) {
    if (!part.empty()) parts.emplace_back(part.begin(), part.end());
  }
  return parts;
}

// The library that an installed wheel lists, or nothing.
std::string LibraryOfWheel(std::string name) {
  std::ranges::replace(name, '-', '_');
  std::vector<std::string> sites = SplitAt(VariableOrEmpty("PYTHONPATH"), os::kListSeparator);
  for (const std::string& prefix :
       {VariableOrEmpty("VIRTUAL_ENV"), VariableOrEmpty("CONDA_PREFIX"),
        VariableOrEmpty("HOME") + "/.local", std::string("/usr/local"), std::string("/usr")}) {
    if (prefix.empty()) continue;
    for (const char* site : {"/lib*/python3*/*-packages", "/Lib/site-packages"})
      sites.push_back(prefix + site);
  }
  for (const std::string& site : sites) {
    for (const Path& record :
         MatchingPaths(Path::OfHost(fmt::format("{}/{}-*.dist-info/RECORD", site, name)))) {
      for (const std::string& line : SplitAt(ReadFile(record), '\n')) {
        const std::string file = line.substr(0, line.find(','));
        if (file.ends_with(os::kLibraryEnding))
          return (record.Parent().Parent() + "/" + file).ForReading();
      }
    }
  }
  return "";
}

std::string Locate(const std::string& plugin) {
  if (os::NameOf(plugin) != plugin) return plugin;
  if (PathExists(Path::OfHost(plugin))) return "./" + plugin;
  std::string library = LibraryOfWheel(plugin);
  if (library.empty()) {
    throw NotFound(
        "there is no such file, and no wheel of that name is installed. Give the library's path, "
        "or activate the Python environment that has the wheel.");
  }
  return library;
}

Client::Options TakeOptions(std::string& plugin) {
  const ScopedForkDelay delay;
  const RE2 last(R"((.*),\s*(\w+)=([^/]*?))");
  Client::Options options;
  for (std::string rest, name, value; RE2::FullMatch(plugin, last, &rest, &name, &value);
       plugin = rest)
    options.emplace(name, value);
  return options;
}

}  // namespace

void LoadPlugin(const std::string& plugin) try {
  std::string place = plugin;
  const Client::Options options = TakeOptions(place);
  Require(!place.empty(), "its name is empty");
  const std::string path = Locate(place);
  const ScopedForkDelay delay;
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  void* library = os::OpenLibrary(path.c_str());
  if (library == nullptr) throw NotFound("{}", os::LibraryError());
  if (registry.clients.contains(library)) return;
  void* entry = os::FindSymbol(library, "GetPjrtApi");
  Require(entry != nullptr, "it is no PJRT plugin, as it lacks GetPjrtApi");
  auto made = std::make_unique<Client>(reinterpret_cast<const c::Api* (*)()>(entry)(), options);
  Client& client = *(registry.clients[library] = std::move(made));
  const std::string prefix =
      fmt::format("/job:localhost/replica:0/task:0/device:{}:", client.device_type());
  for (c::Device* handle : client.devices()) {
    const auto index = std::ranges::count_if(
        registry.devices, [&](const auto& other) { return other->name().starts_with(prefix); });
    registry.devices.push_back(
        std::make_unique<Device>(client, handle, prefix + std::to_string(index)));
  }
} catch (const Error& error) {
  throw error.Within(fmt::format("cannot load the PJRT plugin '{}'", plugin));
}

std::vector<const Device*> Devices() {
  const ScopedForkDelay delay;
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  if (!registry.has_read_environment) {
    try {
      if (const std::string plugin = VariableOrEmpty("ANABRANCH_PJRT_PLUGIN"); !plugin.empty())
        LoadPlugin(plugin);
    } catch (const Error& error) {
      throw error.Within("ANABRANCH_PJRT_PLUGIN");
    }
    registry.has_read_environment = true;
  }
  std::vector<const Device*> all;
  all.reserve(registry.devices.size());
  for (const auto& device : registry.devices) all.push_back(device.get());
  return all;
}

}  // namespace ab::pjrt
