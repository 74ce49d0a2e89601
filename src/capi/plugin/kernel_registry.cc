// tensorflow/c/kernels.h: registering kernels, choosing one, and keeping its state.
#include <algorithm>
#include <deque>

#include "base/fork.h"
#include "base/text.h"
#include "capi/plugin/plugin.h"
#include "format/bytes/wire.h"
#include "format/proto/graph_def.h"

using namespace ab;
using namespace ab::capi;

struct TF_KernelBuilder {
  std::string op;
  std::string device;
  void* (*create)(TF_OpKernelConstruction*) = nullptr;
  void (*compute)(void*, TF_OpKernelContext*) = nullptr;
  void (*compute_async)(void*, TF_OpKernelContext*, TF_AsyncOpKernelDoneCallback*) = nullptr;
  void (*destroy)(void*) = nullptr;
  std::map<std::string, std::vector<DType>> constraints{};
  std::string label{};
  int priority = 0;

  bool Fits(const OpInstance& instance) const {
    const auto* wanted = std::get_if<std::string>(instance.attrs.Find("_kernel"));
    if (op != instance.op->name() || label != (wanted == nullptr ? "" : *wanted)) return false;
    return std::ranges::all_of(constraints, [&](const auto& constraint) {
      const auto& name = constraint.first;
      const auto allows = [&](DType type) {
        return std::ranges::count(constraint.second, type) != 0;
      };
      const auto* type = std::get_if<DType>(instance.attrs.Find(name));
      return type != nullptr ? allows(*type)
                             : std::ranges::all_of(instance.attrs.GetTypes(name), allows);
    });
  }
};

struct TF_AsyncOpKernelDoneCallback {
  TF_OpKernelContext& context;
};

namespace {

struct KernelRegistry {
  Mutex mutex;
  std::deque<TF_KernelBuilder> kernels;
};

KernelRegistry& PluginKernels() {
  static auto& registry = *new KernelRegistry;
  return registry;
}

void RegisterKernel(TF_KernelBuilder builder) {
  Require(builder.compute != nullptr || builder.compute_async != nullptr,
          "the kernel for {} has no function to compute with", builder.op);
  // A plugin usually brings kernels for several kinds of device.
  if (builder.device != "CPU" && builder.device != "DEFAULT") return;
  if (const OpDef* op = FindOp(builder.op); op != nullptr && !op->is_plugin) {
    throw Unimplemented(
        "{} is a built-in op, whose kernel cannot be replaced. Define a new op, and have a graph "
        "optimizer put it in.",
        builder.op);
  }
  const std::lock_guard lock(PluginKernels().mutex);
  PluginKernels().kernels.push_back(std::move(builder));
  if (Loading::Current() != nullptr) ++Loading::Current()->kernels;
}

// Of those that fit, the first with the highest priority.
const TF_KernelBuilder& ChooseKernel(const OpInstance& instance) {
  const std::lock_guard lock(PluginKernels().mutex);
  const TF_KernelBuilder* best = nullptr;
  for (const TF_KernelBuilder& kernel : PluginKernels().kernels) {
    if (kernel.Fits(instance) && (best == nullptr || kernel.priority > best->priority))
      best = &kernel;
  }
  if (best == nullptr)
    throw NotFound("no plugin has registered a CPU kernel for {}", ToString(instance.attrs));
  return *best;
}

// What `create` made for one node. It goes with the session, or with the eager context's device.
class KernelState final : public Resource {
 public:
  static constexpr std::string_view kKind = "kernel";

  KernelState() = default;
  KernelState(const KernelState&) = delete;
  KernelState& operator=(const KernelState&) = delete;
  ~KernelState() override { Destroy(); }

  void Run(Call& call) {
    CreateOnce(call.instance());
    TF_OpKernelContext context(call);
    TF_AsyncOpKernelDoneCallback done{context};
    if (kernel_->compute != nullptr) {
      kernel_->compute(state_, &context);
    } else {
      context.Defer(1);
      kernel_->compute_async(state_, &context, &done);
    }
    context.Finish();
  }

  std::string Describe() const override { return std::string(kKind); }
  std::shared_ptr<Resource> Mirror() const override { return std::make_shared<KernelState>(); }

 private:
  void CreateOnce(const OpInstance& instance) {
    const std::lock_guard lock(mutex_);
    if (kernel_ != nullptr) return;
    const TF_KernelBuilder& kernel = ChooseKernel(instance);
    TF_OpKernelConstruction construction{instance};
    state_ = kernel.create == nullptr ? nullptr : kernel.create(&construction);
    kernel_ = &kernel;
    if (construction.failure.code != Code::kOk) Destroy();
    ThrowIfFailed(construction.failure);
  }

  void Destroy() {
    if (kernel_ != nullptr && kernel_->destroy != nullptr) kernel_->destroy(state_);
    kernel_ = nullptr;
  }

  std::mutex mutex_;
  const TF_KernelBuilder* kernel_ = nullptr;
  void* state_ = nullptr;
};

void ReadKernelDef(std::string_view bytes, TF_KernelBuilder& builder) {
  constexpr int kOp = 1, kDevice = 2, kConstraint = 3, kLabel = 5, kPriority = 6;
  constexpr int kAttrName = 1, kAllowed = 2;
  builder.op = FindField(bytes, kOp);
  builder.device = FindField(bytes, kDevice);
  builder.label = FindField(bytes, kLabel);
  builder.constraints.clear();
  for (const Field& field : Fields(bytes)) {
    if (field.IsVarint(kPriority)) builder.priority = static_cast<int>(field.varint);
    if (!field.IsBytes(kConstraint)) continue;
    const std::string name(FindField(field.bytes, kAttrName));
    builder.constraints[name] =
        Attrs{{name, ParseAttrValue(FindField(field.bytes, kAllowed))}}.GetTypes(name);
  }
}

}  // namespace

void ab::capi::RunPluginKernel(Call& call) {
  Resources* resources = call.environment().resources;
  if (resources == nullptr) return KernelState().Run(call);
  const OpInstance& instance = call.instance();
  const std::string key = instance.Describe() + SerializeNameAttrList("", instance.attrs);
  resources
      ->FindOrCreate<KernelState>("plugin kernels", key,
                                  [] { return std::make_shared<KernelState>(); })
      ->Run(call);
}

TF_KernelBuilder* TF_NewKernelBuilder(const char* op_name, const char* device,
                                      void* (*create)(TF_OpKernelConstruction*),
                                      void (*compute)(void*, TF_OpKernelContext*),
                                      void (*destroy)(void*)) {
  return Guard(nullptr, [&] {
    return new TF_KernelBuilder{
        std::string(Text(op_name)), std::string(Text(device)), create, compute, nullptr, destroy};
  });
}

TF_KernelBuilder* TF_NewAsyncKernelBuilder(const char* op_name, const char* device,
                                           void* (*create)(TF_OpKernelConstruction*),
                                           void (*compute)(void*, TF_OpKernelContext*,
                                                           TF_AsyncOpKernelDoneCallback* done),
                                           void (*destroy)(void*)) {
  TF_KernelBuilder* builder = TF_NewKernelBuilder(op_name, device, create, nullptr, destroy);
  if (builder != nullptr) builder->compute_async = compute;
  return builder;
}

void TF_RunAsyncOpKernelDoneCallback(TF_AsyncOpKernelDoneCallback* done) {
  done->context.Defer(-1);
}

void TF_DeleteKernelBuilder(TF_KernelBuilder* builder) { delete builder; }

void TF_KernelBuilder_TypeConstraint(TF_KernelBuilder* builder, const char* attr_name,
                                     TF_DataType type, TF_Status* status) {
  Guard(status, [&] {
    Require(SizeOf(ToDType(type)) != 0, "{} is not a type", static_cast<int>(type));
    NotNull(builder, "the builder")
        .constraints[std::string(Text(attr_name))]
        .push_back(ToDType(type));
  });
}

void TF_KernelBuilder_Priority(TF_KernelBuilder* builder, int32_t priority) {
  builder->priority = priority;
}

void TF_KernelBuilder_Label(TF_KernelBuilder* builder, const char* label) {
  Guard(nullptr, [&] { builder->label = Text(label); });
}

void TF_KernelBuilder_HostMemory(TF_KernelBuilder* /*builder*/, const char* /*argument*/) {}

void TF_RegisterKernelBuilder(const char* name, TF_KernelBuilder* builder, TF_Status* status) {
  TF_RegisterKernelBuilderWithKernelDef(nullptr, name, builder, status);
}

void TF_RegisterKernelBuilderWithKernelDef(const char* kernel_def, const char* /*name*/,
                                           TF_KernelBuilder* builder, TF_Status* status) {
  GuardRegistration(status, [&] {
    if (kernel_def != nullptr) ReadKernelDef(kernel_def, NotNull(builder, "the builder"));
    RegisterKernel(NotNull(builder, "the builder"));
  });
  delete builder;
}
