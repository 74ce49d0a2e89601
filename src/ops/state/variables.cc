// Making, reading and assigning variables. A TF1 reference is a resource scalar here, so the ops on
// references and those on resources share their kernels.
#include "framework/op.h"
#include "framework/variable.h"
#include "ops/array/combine.h"
#include "ops/array/gather.h"
#include "ops/state/writer.h"

namespace ab {
namespace {

Variable& VariableOf(const Call& call) { return call.input(0).object<Variable>(); }

// Null if the handle is to something else.
Variable* FindVariable(const Call& call) {
  return dynamic_cast<Variable*>(call.input(0).scalar<ObjectPtr>().get());
}

Kernel PrepareHandle(const Site& site) {
  const Attrs& attrs = site.attrs();
  std::string name = attrs.GetString("shared_name");
  if (name.empty()) name = site.instance().name;
  if (name.empty()) name = Resources::kAnonymous;
  std::string label = name;
  if (name == Resources::kAnonymous) {
    label = attrs.Has("debug_name") ? attrs.GetString("debug_name") : "";
    if (label.empty()) label = "anonymous";
  }
  return [container = attrs.GetString("container"), name, label](Call& call) {
    const auto make = [&] { return std::make_shared<Variable>(label); };
    call.Allocate(0, {}).scalar<ObjectPtr>() =
        call.environment().resources->FindOrCreate<Variable>(container, name, make);
  };
}

Op DefineHandle(std::string definition) {
  return Define(std::move(definition))
      .Stateful(Effect::kReads)
      .AllocatesOutputs()
      .Shape([](Inference& c) {
        Shape shape = c.attrs().GetShape("shape");
        // The first Variable op wrote an unknown shape as it wrote a scalar's.
        if (shape.is_scalar() && c.instance().op->name() == "Variable")
          shape = Shape::UnknownRank();
        c.SetShape(0, {});
        c.SetContents(0, {WithoutRef(c.attrs().GetType("dtype")), shape});
      })
      .Prepare(PrepareHandle);
}

const Op kVarHandleOp = DefineHandle(
    "VarHandleOp() -> (resource: resource) "
    "where container: string = ''; shared_name: string = ''; debug_name: string = ''; "
    "dtype: type; shape: shape; allowed_devices: list(string) = []");
const Op kVariable = DefineHandle(
    "Variable() -> (ref: ref dtype) "
    "where shape: shape; dtype: type; container: string = ''; shared_name: string = ''");
const Op kVariableV2 = DefineHandle(
    "VariableV2() -> (ref: ref dtype) "
    "where shape: shape; dtype: type; container: string = ''; shared_name: string = ''");

// The variable's value, which must have the type of output 0.
Tensor Read(const Call& call) { return VariableOf(call).Read(call.instance().output_types[0]); }

const Op kReadVariableOp =
    Define("ReadVariableOp(resource: resource) -> (value: dtype) where dtype: type")
        .Stateful(Effect::kReads)
        .AllocatesOutputs()
        .Shape([](Inference& c) { c.SetShape(0, c.contents(0).shape); })
        .Kernel([](Call& call) { call.SetOutput(0, Read(call)); })
        .Gradient(PassGradient);

Symbols ResourceGatherGradient(const Backward& b) {
  const int64_t batch_dims = b.attrs().GetInt("batch_dims");
  if (batch_dims == 0) return {SparseRows(b.x(1), b.dy())};
  const Symbol axis = Symbol::Int(static_cast<int32_t>(batch_dims));
  return {ScatterBack(b.x(), b.dy(), [&](const Symbol& x) {
    return b.Kin("GatherV2", {x, b.x(1), axis});
  })};
}

const Op kResourceGather =
    Define(
        "ResourceGather(resource: resource, indices: Tindices) -> (output: dtype) "
        "where batch_dims: int = 0; validate_indices: bool = true; dtype: type; Tindices: index")
        .Stateful(Effect::kReads)
        .AllocatesOutputs()
        .Shape([](Inference& c) {
          const int64_t batch_dims = c.attrs().GetInt("batch_dims");
          Require(batch_dims >= 0, "'batch_dims' must be 0 or more, not {}", batch_dims);
          c.SetShape(0, GatherShape(c.contents(0).shape, c.shape(1), {batch_dims, batch_dims}));
        })
        .Prepare([](const Site& site) -> Kernel {
          const int64_t batch_dims = site.attrs().GetInt("batch_dims");
          return [axes = GatherAxes{batch_dims, batch_dims}](Call& call) {
            const Tensor params = Read(call);
            const Tensor& indices = call.input(1);
            Gather(params, indices, axes,
                   call.Allocate(0, GatherShape(params.shape(), indices.shape(), axes)));
          };
        })
        .Gradient(ResourceGatherGradient);

const Op kResourceGatherNd =
    Define(
        "ResourceGatherNd(resource: resource, indices: Tindices) -> (output: dtype) "
        "where dtype: type; Tindices: index")
        .Stateful(Effect::kReads)
        .AllocatesOutputs()
        .Shape([](Inference& c) { c.SetShape(0, GatherNdShape(c.contents(0).shape, c.shape(1))); })
        .Kernel([](Call& call) {
          const Tensor params = Read(call);
          const Tensor& indices = call.input(1);
          GatherNd(params, indices, BadIndices::kRefuse,
                   call.Allocate(0, GatherNdShape(params.shape(), indices.shape())));
        })
        .Gradient(GatherNdGradient);

const Op kVariableShape =
    Define("VariableShape(input: resource) -> (output: out_type) where out_type: index = int32")
        .Stateful(Effect::kReads)
        .AllocatesOutputs()
        .Shape([](Inference& c) {
          const Shape& shape = c.contents(0).shape;
          c.SetShape(0, {shape.has_rank() ? shape.rank() : kUnknown});
        })
        .Kernel([](Call& call) {
          const Tensor value = VariableOf(call).Peek().value;
          if (!value)
            throw FailedPrecondition("the {} has no value yet", VariableOf(call).Describe());
          call.SetOutput(0, Tensor::OfIntegers(call.instance().output_types[0], {value.rank()},
                                               value.shape()));
        });

void IsInitialized(Call& call) {
  const Variable* variable = FindVariable(call);
  call.output(0).scalar<bool>() = variable != nullptr && variable->Peek().value;
}

const Op kVarIsInitializedOp =
    Define("VarIsInitializedOp(resource: resource) -> (is_initialized: bool)")
        .Stateful(Effect::kReads)
        .Shape(ScalarShape)
        .Kernel(IsInitialized);

const Op kIsVariableInitialized =
    Define("IsVariableInitialized(ref: ref dtype) -> (is_initialized: bool) where dtype: type")
        .HasEffect(Effect::kReads)
        .Shape(ScalarShape)
        .Kernel(IsInitialized);

// Reading never copies.
const Op kDisableCopyOnRead = Define("DisableCopyOnRead(resource: resource) -> ()")
                                  .Stateful(Effect::kReads)
                                  .Kernel([](Call&) {});

// Resources of other kinds go with their last handle, or with the session.
const Op kDestroyResourceOp =
    Define("DestroyResourceOp(resource: resource) -> () where ignore_lookup_error: bool = true")
        .Stateful(Effect::kReplacesVariable)
        .Kernel([](Call& call) {
          Variable* variable = FindVariable(call);
          if (variable == nullptr || variable->Destroy()) return;
          if (!call.attrs().GetBool("ignore_lookup_error")) {
            throw NotFound("the {} has no value to destroy", variable->Describe());
          }
        });

Kernel PrepareAssign(const Site& site) {
  return [validate = site.attrs().GetBool("validate_shape")](Call& call) {
    Variable& variable = VariableOf(call);
    const Tensor& value = call.input(1);
    const Tensor old = validate ? variable.Peek().value : Tensor();
    if (old && old.shape() != value.shape()) {
      throw InvalidArgument(
          "cannot assign {} to the {}, which is {}, unless 'validate_shape' is false", value,
          variable.Describe(), old);
    }
    variable.Assign(value);
  };
}

const Op kAssignVariableOp = DefineWriter(
                                 "AssignVariableOp(resource: resource, value: dtype) -> () "
                                 "where dtype: type; validate_shape: bool = false",
                                 nullptr, PrepareAssign, Effect::kReplacesVariable)
                                 .AllocatesOutputs();

void CheckAssign(Inference& c) {
  Require(!c.attrs().GetBool("validate_shape") || Compatible(c.contents(0).shape, c.shape(1)),
          "cannot assign {} to a variable of shape {}, unless 'validate_shape' is false",
          c.shape(1), c.contents(0).shape);
}

const Op kAssign = DefineWriter(
    "Assign(ref: ref T, value: T) -> (output_ref: ref T) "
    "where T: type; validate_shape: bool = true; use_locking: bool = true",
    CheckAssign, PrepareAssign, Effect::kReplacesVariable);

Op DefineUpdate(std::string definition, Combine how) {
  return DefineWriter(std::move(definition), nullptr, [how](const Site& site) -> Kernel {
    return [combine = Combiner(how, site.dtype(1))](Call& call) {
      const Tensor& change = call.input(1);
      VariableOf(call).Update(change.dtype(), [&](Tensor& value) {
        Require(value.shape() == change.shape(),
                "cannot update a variable of shape {} with {}: the shapes must be equal",
                value.shape(), change.shape());
        combine(change, value);
      });
    };
  });
}

const Op kAssignAddVariableOp = DefineUpdate(
    "AssignAddVariableOp(resource: resource, value: dtype) -> () where dtype: type", Combine::kAdd);
const Op kAssignSubVariableOp =
    DefineUpdate("AssignSubVariableOp(resource: resource, value: dtype) -> () where dtype: type",
                 Combine::kSubtract);
const Op kAssignAdd = DefineUpdate(
    "AssignAdd(ref: ref T, value: T) -> (output_ref: ref T) "
    "where T: number; use_locking: bool = false",
    Combine::kAdd);
const Op kAssignSub = DefineUpdate(
    "AssignSub(ref: ref T, value: T) -> (output_ref: ref T) "
    "where T: number; use_locking: bool = false",
    Combine::kSubtract);

}  // namespace
}  // namespace ab
