// tensorflow/c/eager/: ops.
#include <algorithm>
#include <optional>

#include "capi/common/logging.h"
#include "capi/eager/types.h"
#include "format/proto/graph_def.h"
#include "framework/instance.h"
#include "runtime/eager/recorder.h"

using namespace ab;
using namespace ab::capi;

namespace {

// These have no status. An attribute that could not be set is found missing by TFE_Execute.
template <class F>
void SetEagerAttr(const TFE_Op* op, const char* name, const F& value, TF_Status* status = nullptr) {
  Guard(status, [&] { Unwrap(op).attrs().Set(Text(name), value()); });
}

FunctionName AsFunctionName(const TFE_Op* op) {
  return {Unwrap(op).name(), std::make_shared<const Attrs>(Unwrap(op).attrs())};
}

void SetDevice(Operation& operation, const char* device) {
  operation.set_device(Text(device).empty() ? nullptr : &DeviceName::Of(device));
}

int LengthOf(const Operation& operation, const std::vector<Parameter>& parameters,
             std::string_view name) {
  const auto found = std::ranges::find(parameters, name, &Parameter::name);
  Require(found != parameters.end(), "{} has no such input or output as '{}'", operation.name(),
          name);
  return CountOf(*found, operation.InferredAttrs());
}

TF_AttrType AttrTypeOf(const Signature& signature, const char* name, unsigned char* is_list) {
  const AttrSpec* attr = signature.FindAttr(Text(name));
  Require(attr != nullptr, "{} has no attribute '{}'", signature.name, Text(name));
  NotNull(is_list, "`is_list`") = IsList(attr->kind) ? 1 : 0;
  return ToC(attr->kind);
}

std::optional<DType> TypeFromInputs(const Operation& operation, std::string_view attr) {
  const std::vector<Parameter>& parameters = operation.signature().inputs;
  const int given = std::min<int>(operation.inputs().size(), std::ssize(parameters));
  for (int i = 0; i < given && !parameters[i].is_list(); ++i) {
    if (parameters[i].type_attr == attr) return operation.inputs()[i].dtype();
  }
  return std::nullopt;
}

void LogPlacement(const Operation& operation) {
  Log(fmt::format("Executing op {} in device {}", operation.name(),
                  operation.context().DeviceFor(operation).text())
          .c_str());
}

Handles Execute(const Operation& operation, int room) {
  TFE_Context& context = *Lend(operation.context());
  if (context.logs_placement.load(std::memory_order_relaxed)) [[unlikely]]
    LogPlacement(operation);
  if (!context.is_tracing.load(std::memory_order_relaxed))
    return Recorder::Execute(operation, room);
  const auto start = std::chrono::system_clock::now();
  Handles outputs = Recorder::Execute(operation, room);
  const std::chrono::nanoseconds duration = std::chrono::system_clock::now() - start;
  const std::lock_guard lock(context.trace_mutex);
  context.trace.push_back({operation.name(), operation.name(), start, duration});
  return outputs;
}

// A TFE_OpAttrs is the op whose attributes they are.
const Operation& OwnerOf(const TFE_OpAttrs* attrs) {
  return NotNull(reinterpret_cast<const Operation*>(attrs), "`attrs`");
}

}  // namespace

TFE_Op* TFE_NewOp(TFE_Context* context, const char* op_or_function, TF_Status* status) {
  return Guard(status, [&] {
    return reinterpret_cast<TFE_Op*>(new Operation(Unwrap(context), Text(op_or_function)));
  });
}

void TFE_DeleteOp(TFE_Op* op) { delete reinterpret_cast<Operation*>(op); }

void TFE_OpReset(TFE_Op* op, const char* op_or_function, const char* device, TF_Status* status) {
  Guard(status, [&] {
    Operation fresh(Unwrap(op).context(), Text(op_or_function));
    SetDevice(fresh, device);
    Unwrap(op) = std::move(fresh);
  });
}

void TFE_Execute(TFE_Op* op, TFE_TensorHandle** outputs, int* num_outputs, TF_Status* status) {
  Guard(status, [&] {
    Operation& operation = Unwrap(op);
    const size_t room = Items(outputs, NotNull(num_outputs, "`num_outputs`")).size();
    Give(Execute(operation, static_cast<int>(room)), outputs, num_outputs);
    operation.ClearInputs();
  });
}

const char* TFE_OpGetName(const TFE_Op* op, TF_Status* status) {
  return Guard(status, [&] { return Unwrap(op).name().c_str(); });
}

TFE_Context* TFE_OpGetContext(const TFE_Op* op, TF_Status* status) {
  return Guard(status, [&] { return Lend(Unwrap(op).context()); });
}

void TFE_OpSetDevice(TFE_Op* op, const char* device, TF_Status* status) {
  Guard(status, [&] { SetDevice(Unwrap(op), device); });
}

const char* TFE_OpGetDevice(const TFE_Op* op, TF_Status* status) {
  return Guard(status,
               [&] { return Unwrap(op).device() ? Unwrap(op).device()->text().c_str() : ""; });
}

void TFE_OpSetCancellationManager(TFE_Op* op, TFE_CancellationManager* manager, TF_Status* status) {
  Guard(status, [&] { Unwrap(op).set_cancellation(manager ? manager->cancellation : nullptr); });
}

void TFE_OpAddInput(TFE_Op* op, TFE_TensorHandle* input, TF_Status* status) {
  Guard(status, [&] { Unwrap(op).AddInput(Unwrap(input)); });
}

void TFE_OpAddInputList(TFE_Op* op, TFE_TensorHandle** inputs, int count, TF_Status* status) {
  Guard(status, [&] { Unwrap(op).AddInputList(UnwrapAll(inputs, count)); });
}

int TFE_OpGetFlatInputCount(const TFE_Op* op, TF_Status* status) {
  return Guard(status, [&] { return Unwrap(op).inputs().size(); });
}

TFE_TensorHandle* TFE_OpGetFlatInput(const TFE_Op* op, int index, TF_Status* status) {
  return Guard(status, [&] {
    const Handles& inputs = Unwrap(op).inputs();
    Require(index >= 0 && index < inputs.size(), "an op with {} inputs has no input {}",
            inputs.size(), index);
    return Lend(inputs[index]);
  });
}

int TFE_OpGetInputLength(TFE_Op* op, const char* name, TF_Status* status) {
  return Guard(
      status, [&] { return LengthOf(Unwrap(op), Unwrap(op).signature().inputs, Text(name)); }, -1);
}

int TFE_OpGetOutputLength(TFE_Op* op, const char* name, TF_Status* status) {
  return Guard(
      status, [&] { return LengthOf(Unwrap(op), Unwrap(op).signature().outputs, Text(name)); }, -1);
}

TF_AttrType TFE_OpGetAttrType(TFE_Op* op, const char* name, unsigned char* is_list,
                              TF_Status* status) {
  return Guard(status, [&] { return AttrTypeOf(Unwrap(op).signature(), name, is_list); });
}

TF_AttrType TFE_OpNameGetAttrType(TFE_Context* context, const char* op_or_function,
                                  const char* name, unsigned char* is_list, TF_Status* status) {
  return Guard(status, [&] {
    return AttrTypeOf(Operation(Unwrap(context), Text(op_or_function)).signature(), name, is_list);
  });
}

const TFE_OpAttrs* TFE_OpGetAttrs(const TFE_Op* op) {
  return reinterpret_cast<const TFE_OpAttrs*>(op);
}

void TFE_OpAddAttrs(TFE_Op* op, const TFE_OpAttrs* attrs) {
  Guard(nullptr, [&] {
    Attrs& own = Unwrap(op).attrs();
    for (const auto& [name, value] : OwnerOf(attrs).InferredAttrs()) {
      if (!own.Has(name)) own.Set(name, value);
    }
  });
}

void TFE_OpAttrsSerialize(const TFE_OpAttrs* attrs, TF_Buffer* buffer, TF_Status* status) {
  Guard(status, [&] {
    Fill(buffer, SerializeNameAttrList(OwnerOf(attrs).name(), OwnerOf(attrs).InferredAttrs()));
  });
}

void TFE_OpSetAttrValueProto(const TFE_Op* op, const char* name, const void* proto, size_t length,
                             TF_Status* status) {
  SetEagerAttr(
      op, name, [&] { return ParseAttrValue(BytesOf(proto, length)); }, status);
}

void TFE_OpSetAttrString(TFE_Op* op, const char* name, const void* value, size_t length) {
  SetEagerAttr(op, name, [&] { return std::string(BytesOf(value, length)); });
}

void TFE_OpSetAttrStringList(TFE_Op* op, const char* name, const void* const* values,
                             const size_t* lengths, int count) {
  SetEagerAttr(op, name, [&] { return StringList(values, lengths, count); });
}

void TFE_OpSetAttrInt(TFE_Op* op, const char* name, int64_t value) {
  SetEagerAttr(op, name, [&] { return value; });
}

void TFE_OpSetAttrIntList(TFE_Op* op, const char* name, const int64_t* values, int count) {
  SetEagerAttr(op, name, [&] { return IntList(values, count); });
}

void TFE_OpSetAttrFloat(TFE_Op* op, const char* name, float value) {
  SetEagerAttr(op, name, [&] { return value; });
}

void TFE_OpSetAttrFloatList(TFE_Op* op, const char* name, const float* values, int count) {
  SetEagerAttr(op, name, [&] { return FloatList(values, count); });
}

void TFE_OpSetAttrBool(TFE_Op* op, const char* name, unsigned char value) {
  SetEagerAttr(op, name, [&] { return value != 0; });
}

void TFE_OpSetAttrBoolList(TFE_Op* op, const char* name, const unsigned char* values, int count) {
  SetEagerAttr(op, name, [&] { return BoolList(values, count); });
}

void TFE_OpSetAttrType(TFE_Op* op, const char* name, TF_DataType value) {
  // TensorFlow lets an input that is there already decide, and tfjs-node relies on that.
  SetEagerAttr(op, name,
               [&] { return TypeFromInputs(Unwrap(op), Text(name)).value_or(ToDType(value)); });
}

void TFE_OpSetAttrTypeList(TFE_Op* op, const char* name, const TF_DataType* values, int count) {
  SetEagerAttr(op, name, [&] { return TypeList(values, count); });
}

void TFE_OpSetAttrShape(TFE_Op* op, const char* name, const int64_t* dims, int num_dims,
                        TF_Status* status) {
  SetEagerAttr(
      op, name, [&] { return ToShape(dims, num_dims); }, status);
}

void TFE_OpSetAttrShapeList(TFE_Op* op, const char* name, const int64_t** dims, const int* num_dims,
                            int count, TF_Status* status) {
  SetEagerAttr(
      op, name, [&] { return ShapeList(dims, num_dims, count); }, status);
}

void TFE_OpSetAttrTensor(TFE_Op* op, const char* name, TF_Tensor* value, TF_Status* status) {
  SetEagerAttr(
      op, name, [&] { return Unwrap(value).Clone(); }, status);
}

void TFE_OpSetAttrFunctionName(TFE_Op* op, const char* name, const char* function, size_t length) {
  SetEagerAttr(op, name, [&] { return FunctionName{std::string(BytesOf(function, length))}; });
}

void TFE_OpSetAttrFunction(TFE_Op* op, const char* name, const TFE_Op* value) {
  SetEagerAttr(op, name, [&] { return AsFunctionName(value); });
}

void TFE_OpSetAttrFunctionList(TFE_Op* op, const char* name, const TFE_Op** values, int count) {
  SetEagerAttr(op, name, [&] {
    std::vector<FunctionName> list;
    for (const TFE_Op* value : Items(values, count)) list.push_back(AsFunctionName(value));
    return list;
  });
}
