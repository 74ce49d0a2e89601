// tensorflow/c/c_api.h: lists of devices.

#include <random>

#include "base/os/pages.h"
#include "capi/graph/types.h"

using namespace ab;
using namespace ab::capi;

namespace {

const DeviceName& DeviceAt(const TF_DeviceList* list, int index) {
  const auto& devices = NotNull(list, "the device list").devices;
  Require(index >= 0 && index < std::ssize(devices), "a list of {} devices has no device {}",
          devices.size(), index);
  return *devices[index];
}

}  // namespace

void TF_DeleteDeviceList(TF_DeviceList* list) { delete list; }

int TF_DeviceListCount(const TF_DeviceList* list) { return static_cast<int>(list->devices.size()); }

const char* TF_DeviceListName(const TF_DeviceList* list, int index, TF_Status* status) {
  return Guard(status, [&] { return DeviceAt(list, index).text().c_str(); });
}

const char* TF_DeviceListType(const TF_DeviceList* list, int index, TF_Status* status) {
  return Guard(status, [&] { return DeviceAt(list, index).type().c_str(); });
}

int64_t TF_DeviceListMemoryBytes(const TF_DeviceList* list, int index, TF_Status* status) {
  return Guard(
      status,
      [&]() -> int64_t {
        DeviceAt(list, index);
        return os::PhysicalMemory();
      },
      -1);
}

uint64_t TF_DeviceListIncarnation(const TF_DeviceList* list, int index, TF_Status* status) {
  return Guard(status, [&]() -> uint64_t {
    static const uint64_t process = uint64_t{std::random_device()()} << 32;
    return process ^ std::hash<std::string>()(DeviceAt(list, index).text());
  });
}
