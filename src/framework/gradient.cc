#include "framework/gradient.h"

#include <algorithm>

#include "framework/prepared.h"

namespace ab {
namespace {

using SourceKind = Symbol::Source::Kind;

std::shared_ptr<const Symbol::Source> Shared(Symbol::Source source) {
  return std::make_shared<const Symbol::Source>(std::move(source));
}

std::vector<DType> ValueTypes(std::vector<DType> types) {
  for (DType& type : types) type = WithoutRef(type);
  return types;
}

}  // namespace

Symbol::Symbol(const Tensor& constant)
    : source_(Shared({SourceKind::kConstant, {constant.dtype()}, {}, {}, constant})) {}
Symbol::Symbol(std::shared_ptr<const Source> source, int index)
    : source_(std::move(source)), index_(index) {}

// Out of line, because rules copy many symbols and are never hot.
Symbol::Symbol(const Symbol& other) = default;
Symbol& Symbol::operator=(const Symbol& other) = default;
Symbol::~Symbol() = default;

Symbol Symbol::Int(int32_t value) { return Tensor::Scalar(value); }
Symbol Symbol::Ints(const std::vector<int32_t>& values) { return Tensor::Vector(values); }

DType Symbol::dtype() const { return source_->types[index_]; }

Symbol Symbol::shape() const {
  return Emit(dtype() == DType::kResource ? "VariableShape" : "Shape", {*this});
}
Symbol Symbol::rank() const { return Emit("Size", {shape()}); }
Symbol Symbol::size() const { return Emit("Prod", {shape(), Int(0)}); }
Symbol Symbol::dim(int axis) const {
  return Emit("GatherV2", {shape(), axis < 0 ? rank() + Int(axis) : Int(axis), Int(0)});
}

Symbol Symbol::Scalar(double value) const {
  return RunOnce("Cast", {Tensor::Scalar(value)}, {{"DstT", dtype()}}).front();
}
Symbol Symbol::Zeros() const { return Emit("ZerosLike", {*this}); }
Symbol Symbol::As(DType type) const {
  return type == dtype() ? *this : Emit("Cast", {*this}, {{"DstT", type}});
}
Symbol Symbol::Conjugate() const {
  return kComplex.contains(dtype()) ? Emit("Conj", {*this}) : *this;
}
Symbol Symbol::Reshaped(const Symbol& new_shape) const {
  return Emit("Reshape", {*this, new_shape});
}
Symbol Symbol::Where(const Symbol& condition) const {
  return Emit("SelectV2", {condition, *this, Scalar(0)});
}
Symbol Symbol::SummedLike(const Symbol& original) const {
  const Symbol wanted = original.shape();
  return Emit("Sum", {*this, Emit("BroadcastGradientArgs", {wanted, shape()})}).Reshaped(wanted);
}

Symbols EmitAll(std::string_view op, const Symbols& inputs, const Attrs& attrs) {
  std::vector<DType> types(inputs.size());
  std::ranges::transform(inputs, types.begin(), &Symbol::dtype);
  const InstancePtr instance = InstantiateFor(GetOp(op), types, attrs);
  const auto source = Shared({SourceKind::kOp, instance->output_types, instance, inputs});
  Symbols outputs;
  for (int i = 0; i < std::ssize(source->types); ++i) outputs.emplace_back(source, i);
  return outputs;
}

Symbol Emit(std::string_view op, const Symbols& inputs, const Attrs& attrs) {
  return EmitAll(op, inputs, attrs).front();
}

Symbol SparseRows(const Symbol& indices, const Symbol& values) {
  const Symbol row =
      Emit("Slice", {values.shape(), Emit("Pack", {indices.rank()}), Symbol::Ints({-1})});
  const Symbol count = Emit("Pack", {indices.size()});
  const Symbols flat = {indices.Reshaped(count).As(DType::kInt64),
                        values.Reshaped(Emit("ConcatV2", {count, row, Symbol::Int(0)}))};
  return {Shared({SourceKind::kRows, {values.dtype()}, {}, flat}), 0};
}

Symbol operator-(const Symbol& x) { return Emit("Neg", {x}); }
Symbol operator+(const Symbol& x, const Symbol& y) { return Emit("AddV2", {x, y}); }
Symbol operator-(const Symbol& x, const Symbol& y) { return Emit("Sub", {x, y}); }
Symbol operator*(const Symbol& x, const Symbol& y) { return Emit("Mul", {x, y}); }
Symbol operator/(const Symbol& x, const Symbol& y) { return Emit("RealDiv", {x, y}); }
Symbol operator+(const Symbol& x, double y) { return x + x.Scalar(y); }
Symbol operator*(const Symbol& x, double y) { return x * x.Scalar(y); }

Backward::Backward(const OpInstance& instance, std::vector<Tensor> constants,
                   std::vector<bool> has_dy)
    : instance_(instance),
      constants_(std::move(constants)),
      has_dy_(std::move(has_dy)),
      inputs_(Shared({SourceKind::kInput, ValueTypes(instance.input_types)})),
      outputs_(Shared({SourceKind::kOutput, ValueTypes(instance.output_types)})),
      gradients_(Shared({SourceKind::kOutputGradient, outputs_->types})) {}

Symbols Backward::all_dy() const {
  Symbols all;
  for (int i = 0; i < std::ssize(gradients_->types); ++i) all.push_back(dy(i));
  return all;
}

Symbols Backward::Unbroadcast(const Symbols& gradients) const {
  Symbols summed;
  for (const Symbol& gradient : gradients) {
    const Symbol input = x(static_cast<int>(summed.size()));
    summed.push_back(gradient ? gradient.SummedLike(input) : gradient);
  }
  return summed;
}

Symbols Backward::AllOfKin(std::string_view op, const Symbols& inputs, const Attrs& changed) const {
  Attrs shared = changed;
  for (const AttrSpec& spec : GetOp(op).signature().attrs) {
    const AttrValue* value = attrs().Find(spec.name);
    if (value != nullptr && spec.kind != AttrKind::kType && spec.name != "N" &&
        !shared.Has(spec.name)) {
      shared.Set(spec.name, *value);
    }
  }
  return EmitAll(op, inputs, shared);
}

Symbol Backward::Kin(std::string_view op, const Symbols& inputs, const Attrs& changed) const {
  return AllOfKin(op, inputs, changed).front();
}

Symbols NoGradient(const Backward& /*b*/) { return {}; }
Symbols PassGradient(const Backward& b) { return b.all_dy(); }
Symbols ReshapeGradient(const Backward& b) { return {b.dy().Reshaped(b.x().shape())}; }

Symbol ScatterBack(const Symbol& x, const Symbol& dy, FunctionRef<Symbol(const Symbol&)> move) {
  const Symbol size = x.size();
  const Symbol positions =
      Emit("Range", {Symbol::Int(0), size, Symbol::Int(1)}).Reshaped(x.shape());
  return Emit("UnsortedSegmentSum", {dy, move(positions), size}).Reshaped(x.shape());
}

}  // namespace ab
