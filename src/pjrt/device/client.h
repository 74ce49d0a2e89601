// A PJRT plugin's client and its devices. They last as long as the process.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/cache.h"
#include "framework/fact.h"
#include "pjrt/device/c_api.h"
#include "pjrt/export/writer.h"

namespace ab::pjrt {

class Client;

// A tensor on a device is a deferred one: its elements come to the host when something there
// first reads them, and so does the error of the run that should have made them.
class Device {
 public:
  Device(Client& client, c::Device* handle, std::string name)
      : client_(client), handle_(handle), name_(std::move(name)) {}

  // "/job:localhost/replica:0/task:0/device:GPU:0", and "GPU:0".
  const std::string& name() const { return name_; }
  std::string short_name() const { return name_.substr(name_.rfind("device:") + 7); }

  // The tensor, copied here unless it is here already or cannot be.
  Tensor Hold(const Tensor& tensor) const;

  // Has the module compiled ahead of its first run.
  void Prepare(const Writer::Module& module) const;
  // Starts it, and waits only if it has checks. `arguments` include the weights.
  std::vector<Tensor> Run(const Writer::Module& module, std::span<const Tensor> arguments,
                          std::span<const Fact> results) const;

 private:
  struct Storage;

  std::shared_ptr<const Storage> StorageOf(const Tensor& tensor) const;
  static Tensor Wrap(std::shared_ptr<const Storage> storage, const Shape& shape);

  Client& client_;
  c::Device* const handle_;
  const std::string name_;
};

class Client {
 public:
  // By name, as they were typed. Whole numbers, decimals, `true` and `false` are passed as such.
  using Options = std::map<std::string, std::string>;

  // Throws the plugin's error, UNIMPLEMENTED for another version, or UNAVAILABLE with no device.
  Client(const c::Api* api, const Options& options);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  // "GPU" or "XLA_CPU", for example.
  const std::string& device_type() const { return device_type_; }
  const std::vector<c::Device*>& devices() const { return devices_; }

 private:
  friend Device;
  struct Compiled;

  template <class T>
  c::Error* Try(T& arguments) const;
  template <class T>
  T Call(T arguments) const;
  template <class T>
  void Release(T destroy) const;
  void Await(c::Event* event) const;
  std::shared_ptr<const Compiled> Compile(const std::string& text);

  const int64_t process_;
  const c::Function* functions_ = nullptr;
  c::Client* handle_ = nullptr;
  std::string device_type_;
  std::vector<c::Device*> devices_;
  Cache::Table<Compiled> programs_;
};

}  // namespace ab::pjrt
