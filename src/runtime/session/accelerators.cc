#include "runtime/session/accelerators.h"

#include <cstdlib>

#include "base/os/process.h"
#include "base/text.h"
#include "pjrt/device/client.h"
#include "pjrt/device/plugins.h"

namespace ab {

std::vector<Accelerator> Accelerators(bool allows_gpus) {
  std::vector<Accelerator> all;
  for (const pjrt::Device* device : pjrt::Devices()) {
    const DeviceName& name = DeviceName::Of(device->name());
    if (allows_gpus || name.type() != "GPU") all.push_back({&name, device});
  }
  return all;
}

Accelerator ChooseAccelerator(const Config& config) {
  std::string text =
      config.device.empty() ? os::Variable("ANABRANCH_DEVICE").value_or("") : config.device;
  if (!text.empty() && text.find(':') == std::string::npos) text += ":0";
  const DeviceName& asked = DeviceName::Of(text);
  if (asked.type() == "CPU") return {&DeviceName::Host(), nullptr};
  std::vector<std::string> names = {"CPU:0"};
  for (const auto& [name, device] : Accelerators(config.allows_gpus)) {
    if (asked.Matches(*name)) return {name, device};
    names.push_back(name->Short());
  }
  Require(asked.Matches(DeviceName::Host()), "there is no device '{}', only {}{}", text,
          Choices(names),
          names.size() == 1 ? ". Load a PJRT plugin first, as docs/gpus.md says." : "");
  return {&DeviceName::Host(), nullptr};
}

}  // namespace ab
