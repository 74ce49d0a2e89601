#include "base/os/process.h"

#include <unistd.h>

#include <array>
#include <clocale>
#include <cstdlib>

#ifdef __APPLE__
#include <sys/sysctl.h>
#include <xlocale.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace os {
namespace {

locale_t PlainLocale() {
  static const locale_t locale = newlocale(LC_ALL_MASK, "C", nullptr);
  return locale;
}

}  // namespace

int64_t ProcessId() { return getpid(); }

std::string HostName() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::optional<std::string> Variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) return std::nullopt;
  return value;
}

double ParseDouble(const char* text, char** end) { return strtod_l(text, end, PlainLocale()); }

float ParseFloat(const char* text, char** end) { return strtof_l(text, end, PlainLocale()); }

#if defined(__aarch64__) && defined(__APPLE__)
namespace {

bool HasFeature(const char* name) {
  int value = 0;
  size_t size = sizeof value;
  return sysctlbyname(name, &value, &size, nullptr, 0) == 0 && value != 0;
}

}  // namespace

bool HasArmCrc() { return HasFeature("hw.optional.armv8_crc32"); }

bool HasArmDotProducts() { return HasFeature("hw.optional.arm.FEAT_DotProd"); }

bool HasArmI8mm() { return HasFeature("hw.optional.arm.FEAT_I8MM"); }
#elif defined(__aarch64__)
bool HasArmCrc() { return (getauxval(AT_HWCAP) & HWCAP_CRC32) != 0; }

bool HasArmDotProducts() { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }

bool HasArmI8mm() { return (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0; }
#endif

}  // namespace os
