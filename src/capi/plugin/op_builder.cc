// tensorflow/c/ops.h: definitions and shape functions.
#include "base/limits.h"
#include "capi/plugin/plugin.h"
#include "format/bytes/wire.h"
#include "format/proto/graph_def.h"
#include "format/proto/op_spec.h"
#include "tensorflow/c/ops.h"

using namespace ab;
using namespace ab::capi;

struct TF_OpDefinitionBuilder {
  OpSpec spec;
  bool is_stateful = false;
  std::map<int, std::string> other_fields{};  // Of the OpDef, by number.
  void (*infer)(TF_ShapeInferenceContext*, TF_Status*) = nullptr;
};

struct TF_ShapeInferenceContext {
  Inference& inference;
};

struct TF_ShapeHandle {
  Shape shape = Shape::UnknownRank();
};

struct TF_DimensionHandle {
  int64_t size = kUnknown;
};

namespace {

// Field numbers of OpDef and OpDeprecation.
constexpr int kDeprecation = 8, kIsAggregate = 16, kIsCommutative = 18, kAllowsUninitialized = 19;
constexpr int kDeprecatedIn = 1, kExplanation = 2;

void SetFlag(TF_OpDefinitionBuilder* builder, int field, bool value) {
  Guard(nullptr, [&] {
    builder->other_fields.erase(field);
    if (value) AppendVarintField(builder->other_fields[field], field, 1);
  });
}

void Register(const TF_OpDefinitionBuilder& builder) {
  Signature signature = ParseOpSpec(builder.spec);
  signature.is_stateful |= builder.is_stateful;
  for (const auto& [number, field] : builder.other_fields) signature.other_fields += field;
  const OpDef* known = FindOp(signature.name);
  if (known != nullptr && known->is_plugin &&
      SerializeOpDef(known->signature()) == SerializeOpDef(signature))
    return;

  const bool writes =
      signature.is_stateful || std::ranges::any_of(signature.inputs, &Parameter::is_ref);
  auto def = std::make_unique<OpDef>(std::move(signature));
  def->is_plugin = true;
  // Its kernels live among the resources, so even one without state is never folded.
  const Op op = Op(*def)
                    .AllocatesOutputs()
                    .MayBlock()
                    .HasEffect(writes ? Effect::kWrites : Effect::kReads)
                    .Kernel(RunPluginKernel);
  if (builder.infer != nullptr) {
    op.Shape([infer = builder.infer](Inference& inference) {
      TF_ShapeInferenceContext context{inference};
      TF_Status status;
      infer(&context, &status);
      ThrowIfFailed(status);
    });
  }
  const Signature* registered = &def->signature();
  RegisterLateOp(std::move(def));
  if (Loading::Current() != nullptr) Loading::Current()->ops.push_back(registered);
}

// To a plugin, a reference has the shape of its variable. To the runtime, it is a scalar.
Shape InputShapeOf(const Inference& c, int index) {
  if (index < 0 || index >= c.num_inputs()) throw InvalidArgument("the op has no input {}", index);
  return IsRef(c.instance().input_types[index]) ? c.contents(index).shape : c.partial_shape(index);
}

void WithRankBetween(const TF_ShapeHandle* handle, int64_t least, int64_t most,
                     TF_ShapeHandle* result, TF_Status* status) {
  Guard(status, [&] {
    Require(least <= kMaxRank && most >= 0, "a rank is from 0 to {}", kMaxRank);
    const Shape& shape = NotNull(handle, "the shape").shape;
    const std::string_view bound = least == most ? "" : least > 0 ? "at least " : "at most ";
    Require(!shape.has_rank() || (shape.rank() >= least && shape.rank() <= most),
            "the rank must be {}{}, but the shape is {}", bound, least > 0 ? least : most, shape);
    NotNull(result, "the result").shape =
        shape.has_rank() || least != most ? shape : Shape::OfRank(static_cast<int>(least));
  });
}

}  // namespace

TF_OpDefinitionBuilder* TF_NewOpDefinitionBuilder(const char* op_name) {
  return Guard(nullptr, [&] { return new TF_OpDefinitionBuilder{{std::string(Text(op_name))}}; });
}

void TF_DeleteOpDefinitionBuilder(TF_OpDefinitionBuilder* builder) { delete builder; }

void TF_RegisterOpDefinition(TF_OpDefinitionBuilder* builder, TF_Status* status) {
  GuardRegistration(status, [&] { Register(NotNull(builder, "the builder")); });
  delete builder;
}

void TF_OpDefinitionBuilderAddAttr(TF_OpDefinitionBuilder* builder, const char* spec) {
  Guard(nullptr, [&] { builder->spec.attrs.emplace_back(Text(spec)); });
}

void TF_OpDefinitionBuilderAddInput(TF_OpDefinitionBuilder* builder, const char* spec) {
  Guard(nullptr, [&] { builder->spec.inputs.emplace_back(Text(spec)); });
}

void TF_OpDefinitionBuilderAddOutput(TF_OpDefinitionBuilder* builder, const char* spec) {
  Guard(nullptr, [&] { builder->spec.outputs.emplace_back(Text(spec)); });
}

void TF_OpDefinitionBuilderSetIsStateful(TF_OpDefinitionBuilder* builder, bool value) {
  builder->is_stateful = value;
}

void TF_OpDefinitionBuilderSetIsCommutative(TF_OpDefinitionBuilder* builder, bool value) {
  SetFlag(builder, kIsCommutative, value);
}

void TF_OpDefinitionBuilderSetIsAggregate(TF_OpDefinitionBuilder* builder, bool value) {
  SetFlag(builder, kIsAggregate, value);
}

void TF_OpDefinitionBuilderSetAllowsUninitializedInput(TF_OpDefinitionBuilder* builder,
                                                       bool value) {
  SetFlag(builder, kAllowsUninitialized, value);
}

void TF_OpDefinitionBuilderDeprecated(TF_OpDefinitionBuilder* builder, int version,
                                      const char* explanation) {
  Guard(nullptr, [&] {
    std::string deprecation;
    AppendVarintField(deprecation, kDeprecatedIn, version);
    AppendField(deprecation, kExplanation, Text(explanation));
    AppendField(builder->other_fields[kDeprecation] = "", kDeprecation, deprecation);
  });
}

void TF_OpDefinitionBuilderSetShapeInferenceFunction(
    TF_OpDefinitionBuilder* builder,
    void (*infer)(TF_ShapeInferenceContext* context, TF_Status* status)) {
  builder->infer = infer;
}

TF_ShapeHandle* TF_NewShapeHandle() { return new (std::nothrow) TF_ShapeHandle; }

void TF_DeleteShapeHandle(TF_ShapeHandle* handle) { delete handle; }

TF_DimensionHandle* TF_NewDimensionHandle() { return new (std::nothrow) TF_DimensionHandle; }

void TF_DeleteDimensionHandle(TF_DimensionHandle* handle) { delete handle; }

int TF_DimensionHandleValueKnown(TF_DimensionHandle* handle) {
  return handle->size == kUnknown ? 0 : 1;
}

int64_t TF_DimensionHandleValue(TF_DimensionHandle* handle) { return handle->size; }

int64_t TF_ShapeInferenceContextNumInputs(TF_ShapeInferenceContext* context) {
  return context->inference.num_inputs();
}

void TF_ShapeInferenceContextGetInput(TF_ShapeInferenceContext* context, int index,
                                      TF_ShapeHandle* result, TF_Status* status) {
  Guard(status,
        [&] { NotNull(result, "the result").shape = InputShapeOf(context->inference, index); });
}

void TF_ShapeInferenceContextSetOutput(TF_ShapeInferenceContext* context, int index,
                                       TF_ShapeHandle* handle, TF_Status* status) {
  Guard(status, [&] {
    Inference& c = context->inference;
    Require(index >= 0 && index < c.num_outputs(), "the op has no output {}", index);
    const DType type = c.instance().output_types[index];
    const Shape& shape = NotNull(handle, "the shape").shape;
    if (IsRef(type)) c.SetContents(index, {WithoutRef(type), shape});
    c.SetShape(index, IsRef(type) ? Shape() : shape);
  });
}

void TF_ShapeInferenceContextSetUnknownShape(TF_ShapeInferenceContext* context, TF_Status* status) {
  Guard(status, [&] {
    for (int i = 0; i < context->inference.num_outputs(); ++i)
      context->inference.SetShape(i, Shape::UnknownRank());
  });
}

void TF_ShapeInferenceContext_GetAttrType(TF_ShapeInferenceContext* context, const char* name,
                                          TF_DataType* value, TF_Status* status) {
  Guard(status, [&] { *value = ToC(context->inference.attrs().GetType(Text(name))); });
}

TF_ShapeHandle* TF_ShapeInferenceContextScalar(TF_ShapeInferenceContext* /*context*/) {
  return new (std::nothrow) TF_ShapeHandle{Shape()};
}

TF_ShapeHandle* TF_ShapeInferenceContextVectorFromSize(TF_ShapeInferenceContext* /*context*/,
                                                       size_t size) {
  return new (std::nothrow) TF_ShapeHandle{Shape{static_cast<int64_t>(size)}};
}

int64_t TF_ShapeInferenceContextRank(TF_ShapeInferenceContext* /*context*/,
                                     TF_ShapeHandle* handle) {
  return handle->shape.rank();
}

int TF_ShapeInferenceContextRankKnown(TF_ShapeInferenceContext* /*context*/,
                                      TF_ShapeHandle* handle) {
  return handle->shape.has_rank() ? 1 : 0;
}

void TF_ShapeInferenceContextWithRank(TF_ShapeInferenceContext* /*context*/, TF_ShapeHandle* handle,
                                      int64_t rank, TF_ShapeHandle* result, TF_Status* status) {
  WithRankBetween(handle, rank, rank, result, status);
}

void TF_ShapeInferenceContextWithRankAtLeast(TF_ShapeInferenceContext* /*context*/,
                                             TF_ShapeHandle* handle, int64_t rank,
                                             TF_ShapeHandle* result, TF_Status* status) {
  WithRankBetween(handle, rank, INT64_MAX, result, status);
}

void TF_ShapeInferenceContextWithRankAtMost(TF_ShapeInferenceContext* /*context*/,
                                            TF_ShapeHandle* handle, int64_t rank,
                                            TF_ShapeHandle* result, TF_Status* status) {
  WithRankBetween(handle, 0, rank, result, status);
}

void TF_ShapeInferenceContextDim(TF_ShapeInferenceContext* /*context*/, TF_ShapeHandle* handle,
                                 int64_t axis, TF_DimensionHandle* result) {
  const int rank = handle->shape.rank();
  result->size =
      axis >= -rank && axis < rank ? handle->shape[axis < 0 ? axis + rank : axis] : kUnknown;
}

void TF_ShapeInferenceContextSubshape(TF_ShapeInferenceContext* /*context*/, TF_ShapeHandle* handle,
                                      int64_t start, int64_t end, TF_ShapeHandle* result,
                                      TF_Status* status) {
  Guard(status, [&] {
    const Shape shape = NotNull(handle, "the shape").shape;
    const int64_t rank = shape.rank();
    const auto place = [&](int64_t axis) { return axis < 0 ? axis + rank : std::min(axis, rank); };
    Require(!shape.has_rank() || (0 <= place(start) && place(start) <= place(end)),
            "the shape {} has no part from {} to {}", shape, start, end);
    NotNull(result, "the result").shape =
        shape.has_rank() ? shape.Slice(static_cast<int>(place(start)), static_cast<int>(place(end)))
                         : shape;
  });
}

void TF_ShapeInferenceContextConcatenateShapes(TF_ShapeInferenceContext* /*context*/,
                                               TF_ShapeHandle* first, TF_ShapeHandle* second,
                                               TF_ShapeHandle* result, TF_Status* status) {
  Guard(status, [&] {
    const Shape& a = NotNull(first, "the first shape").shape;
    const Shape& b = NotNull(second, "the second shape").shape;
    NotNull(result, "the result").shape =
        a.has_rank() && b.has_rank() ? Concat(a, b) : Shape::UnknownRank();
  });
}
