#include "pjrt/device/client.h"

#include <algorithm>
#include <charconv>
#include "base/os/process.h"

namespace ab::pjrt {
namespace {

// Plugins do not say what a compiled program takes, so it counts as this and a multiple of its
// text.
constexpr size_t kProgramCacheBytes = size_t{256} << 20;
constexpr size_t kBytesOfProgram = size_t{256} << 10;
constexpr size_t kBytesForEachLetter = 16;

// A CompileOptionsProto: one replica and one partition, which any of the client's devices may run.
constexpr std::string_view kCompileOptions = "\x1a\x04\x20\x01\x28\x01\x20\x01";

int BufferTypeOf(DType dtype) {
  using enum DType;
  constexpr DType kTypes[] = {kInvalid, kBool,     kInt8,      kInt16,     kInt32, kInt64,
                              kUInt8,   kUInt16,   kUInt32,    kUInt64,    kHalf,  kFloat,
                              kDouble,  kBFloat16, kComplex64, kComplex128};
  return static_cast<int>(std::ranges::find(kTypes, dtype) - kTypes);
}

c::NamedValue OptionOf(const std::string& name, const std::string& text) {
  const auto parses = [&](auto& number) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size();
  };
  c::NamedValue option;
  option.name = name.data();
  option.name_size = name.size();
  if (text == "true" || text == "false") {
    option.type = c::NamedValue::kBool;
    option.flag = text == "true";
  } else if (parses(option.integer)) {
    option.type = c::NamedValue::kInt;
  } else if (parses(option.real)) {
    option.type = c::NamedValue::kFloat;
  } else {
    option.text = text.data();
    option.size = text.size();
  }
  return option;
}

std::string DeviceTypeOf(std::string platform) {
  for (char& letter : platform) {
    const auto byte = static_cast<unsigned char>(letter);
    letter = std::isalnum(byte) != 0 ? static_cast<char>(std::toupper(byte)) : '_';
  }
  if (platform == "CUDA" || platform == "ROCM" || platform == "METAL") return "GPU";
  return platform == "GPU" || platform == "TPU" ? platform : "XLA_" + platform;
}

}  // namespace

struct Client::Compiled : Cache::Item {
  explicit Compiled(std::string key) : text(std::move(key)) {}
  ~Compiled() override {
    if (executable != nullptr) client->Release(c::DestroyExecutable{executable});
  }
  bool Matches(const std::string& key) const { return text == key; }
  static size_t Hash(const std::string& key) { return std::hash<std::string>()(key); }

  const std::string text;
  const Client* client = nullptr;
  c::Executable* executable = nullptr;
};

template <class T>
c::Error* Client::Try(T& arguments) const {
  c::Sized<T> sized{.members = arguments};
  c::Error* error = functions_[T::kFunction](&sized);
  arguments = sized.members;
  return error;
}

template <class T>
T Client::Call(T arguments) const {
  if (os::ProcessId() != process_)
    throw FailedPrecondition("a PJRT plugin does not survive a fork. Load it in the child alone.");
  c::Error* error = Try(arguments);
  if (error == nullptr) return arguments;
  c::ErrorMessage text{error};
  c::ErrorCode code{error};
  Try(text);
  Try(code);
  std::string message(text.message, text.size);
  c::DestroyError destroy{error};
  Try(destroy);
  const bool is_code = code.code > 0 && code.code <= static_cast<int>(Code::kDataLoss);
  throw Error(is_code ? Code{code.code} : Code::kInternal, std::move(message));
}

template <class T>
void Client::Release(T destroy) const {
  if (os::ProcessId() != process_) return;
  if (c::DestroyError failed{Try(destroy)}; failed.object != nullptr) Try(failed);
}

void Client::Await(c::Event* event) const {
  const auto release = [this](c::Event* done) { Release(c::DestroyEvent{done}); };
  const std::unique_ptr<c::Event, decltype(release)> owned(event, release);
  if (event != nullptr) Call(c::AwaitEvent{event});
}

Client::Client(const c::Api* api, const Options& options)
    : process_(os::ProcessId()), programs_(std::make_shared<Cache>(kProgramCacheBytes)) {
  Require(api != nullptr && api->header.struct_size >= sizeof *api,
          "its GetPjrtApi gives no interface");
  if (api->major_version != c::kMajorVersion || api->minor_version < c::kLeastMinorVersion ||
      api->header.struct_size < sizeof *api + c::kFunctionsUsed * sizeof(c::Function)) {
    throw Unimplemented(
        "it has version {}.{} of PJRT's interface. Take a plugin with {}.{} or a later {}.x.",
        api->major_version, api->minor_version, c::kMajorVersion, c::kLeastMinorVersion,
        c::kMajorVersion);
  }
  functions_ = reinterpret_cast<const c::Function*>(api + 1);
  Call(c::Initialize{});
  std::vector<c::NamedValue> named;
  for (const auto& [name, text] : options) named.push_back(OptionOf(name, text));
  handle_ = Call(c::CreateClient{named.data(), named.size()}).client;
  const c::PlatformName platform = Call(c::PlatformName{handle_});
  device_type_ = DeviceTypeOf({platform.name, platform.size});
  const c::ListDevices list = Call(c::ListDevices{handle_});
  devices_.assign(list.devices, list.devices + list.count);
  if (devices_.empty()) {
    Release(c::DestroyClient{handle_});
    throw Unavailable(
        "it finds no {} device. Check the driver, and that the device is visible to this process.",
        device_type_);
  }
}

Client::~Client() = default;

std::shared_ptr<const Client::Compiled> Client::Compile(const std::string& text) {
  return programs_.FindOrMake(text, [&](Compiled& made) {
    const c::Sized<c::Program> program{.members = {text.data(), text.size(), "mlir", 4}};
    made.client = this;
    made.executable =
        Call(c::Compile{handle_, &program, kCompileOptions.data(), kCompileOptions.size()})
            .executable;
    return kBytesOfProgram + kBytesForEachLetter * text.size();
  });
}

// A vector on a device.
struct Device::Storage {
  Storage(const Device& on, DType type, int64_t count) : device(on), dtype(type), size(count) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() {
    if (buffer != nullptr) device.client_.Release(c::DestroyBuffer{buffer});
  }

  const Device& device;
  const DType dtype;
  const int64_t size;
  c::Buffer* buffer = nullptr;
};

std::shared_ptr<const Device::Storage> Device::StorageOf(const Tensor& tensor) const {
  auto twin = std::static_pointer_cast<const Storage>(tensor.twin());
  if (twin && &twin->device == this) return twin;
  auto storage = std::make_shared<Storage>(*this, tensor.dtype(), tensor.size());
  if (twin && &twin->device.client_ == &client_) {
    storage->buffer = client_.Call(c::CopyToDevice{twin->buffer, handle_}).copy;
    return storage;
  }
  c::Upload upload{client_.handle_, tensor.bytes(), BufferTypeOf(tensor.dtype()), &storage->size,
                   1};
  upload.device = handle_;
  upload = client_.Call(upload);
  storage->buffer = upload.buffer;
  client_.Await(upload.done);
  return storage;
}

Tensor Device::Wrap(std::shared_ptr<const Storage> storage, const Shape& shape) {
  const auto download = [from = storage.get()](std::span<std::byte> bytes) {
    const Client& client = from->device.client_;
    try {
      client.Await(
          client.Call(c::Download{from->buffer, nullptr, bytes.data(), bytes.size()}).done);
    } catch (const Error& error) {
      throw error.Within("on " + from->device.short_name());
    }
  };
  const DType dtype = storage->dtype;
  return Tensor::Deferred(dtype, shape, {.fill = download, .twin = std::move(storage)});
}

Tensor Device::Hold(const Tensor& tensor) const try {
  if (!IsExportable(tensor.dtype()) || tensor.size() == 0) return tensor;
  std::shared_ptr<const Storage> storage = StorageOf(tensor);
  return storage == tensor.twin() ? tensor : Wrap(std::move(storage), tensor.shape());
} catch (const Error& error) {
  throw error.Within(fmt::format("cannot copy {} to {}", tensor, short_name()));
}

void Device::Prepare(const Writer::Module& module) const { client_.Compile(module.text); }

std::vector<Tensor> Device::Run(const Writer::Module& module, std::span<const Tensor> arguments,
                                std::span<const Fact> results) const try {
  const std::shared_ptr<const Client::Compiled> compiled = client_.Compile(module.text);
  std::vector<std::shared_ptr<const Storage>> held;
  std::vector<c::Buffer*> inputs;
  for (const Tensor& argument : arguments)
    inputs.push_back(held.emplace_back(StorageOf(argument))->buffer);
  std::vector<std::shared_ptr<Storage>> made;
  for (const Fact& result : results)
    made.push_back(std::make_shared<Storage>(*this, result.dtype, result.shape.num_elements()));
  if (!module.checks.empty()) made.push_back(std::make_shared<Storage>(*this, DType::kInt32, 1));

  std::vector<c::Buffer*> outputs(made.size());
  c::Buffer* const* input_list = inputs.data();
  c::Buffer** output_list = outputs.data();
  const c::Sized<c::ExecuteOptions> options;
  client_.Call(c::Execute{compiled->executable, &options, &input_list, 1, inputs.size(),
                          &output_list, nullptr, handle_});
  for (size_t i = 0; i < made.size(); ++i) made[i]->buffer = outputs[i];

  if (!module.checks.empty()) {
    const int32_t fault = Wrap(made.back(), {}).scalar<int32_t>();
    if (fault != 0) throw InvalidArgument("{}", module.checks.at(fault - 1));
  }
  std::vector<Tensor> tensors;
  tensors.reserve(results.size());
  for (size_t i = 0; i < results.size(); ++i) tensors.push_back(Wrap(made[i], results[i].shape));
  return tensors;
} catch (const Error& error) {
  throw error.Within("on " + short_name());
}

}  // namespace ab::pjrt
