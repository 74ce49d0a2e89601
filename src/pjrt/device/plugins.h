// The PJRT plugins of this process. None is ever unloaded.
#pragma once

#include <string>
#include <vector>

namespace ab::pjrt {

class Device;

// `plugin` is a library's path, or the name of an installed wheel that holds one, perhaps followed
// by options: "xla-cpu-pjrt,cpu_device_count=2". Loading one again does nothing.
void LoadPlugin(const std::string& plugin);

// Those of ANABRANCH_PJRT_PLUGIN, which this loads or else throws, and of the plugins loaded since.
std::vector<const Device*> Devices();

}  // namespace ab::pjrt
