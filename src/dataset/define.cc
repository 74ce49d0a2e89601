#include "dataset/define.h"

#include <algorithm>

namespace ab::dataset {
namespace {

std::string Joined(std::string_view first, std::string_view separator, std::string_view second) {
  return fmt::format("{}{}{}", first, first.empty() || second.empty() ? "" : separator, second);
}

std::vector<DType> ElementTypes(const OpInstance& instance) {
  for (const AttrSpec& attr : instance.op->signature().attrs) {
    if (attr.name.ends_with("output_types")) return instance.attrs.GetTypes(attr.name);
  }
  return {DType::kString};  // Those that read files do not say.
}

}  // namespace

Element Arguments::List(std::string_view name) const {
  Element tensors;
  int next = 0;
  for (const Parameter& parameter : call_.instance().op->signature().inputs) {
    const int end = next + CountOf(parameter, attrs());
    for (; next < end && parameter.name == name; ++next)
      tensors.push_back(call_.input(next).Detached());
    next = end;
  }
  return tensors;
}

int64_t Arguments::Positive(std::string_view name) const {
  const int64_t value = Int(name);
  Require(value > 0, "'{}' is {}, but must be at least 1", name, value);
  return value;
}

bool Arguments::Flag(std::string_view name) const {
  const Element input = List(name);
  return input.empty() ? attrs().Has(name) && attrs().GetBool(name) : input[0].scalar<bool>();
}

// The effect keeps a data set from being folded into a plan or merged with its twin: each has its
// own seeds and its own cache.
Op DefineDataset(std::string_view head, std::string_view own_attrs, std::string_view attrs,
                 Recipe (*make)(const Arguments&)) {
  return Define(
             fmt::format("{} -> (handle: variant) where {}", head, Joined(own_attrs, "; ", attrs)))
      .HasEffect(Effect::kReads)
      .AllocatesOutputs()
      .Shape([](Inference& c) {
        ScalarShape(c);
        RequireScalarArguments(c);
      })
      .Kernel([make](Call& call) {
        Element parts(call.num_inputs());
        for (int i = 0; i < call.num_inputs(); ++i) parts[i] = call.input(i);
        const auto dataset =
            std::make_shared<Dataset>(ElementTypes(call.instance()), make(Arguments(call)), parts);
        call.SetOutput(0, Tensor::OfObject(DType::kVariant, dataset));
      });
}

Op DefineStage(std::string_view name, std::string_view inputs, std::string_view own_attrs,
               std::string_view attrs, Recipe (*make)(const Arguments&)) {
  return DefineDataset(fmt::format("{}({})", name, Joined("input_dataset: variant", ", ", inputs)),
                       own_attrs, attrs, make);
}

void RequireScalarArguments(const Inference& c) {
  constexpr std::string_view kLists[] = {"components",   "other_arguments", "initial_state",
                                         "filenames",    "padded_shapes",   "byte_offsets",
                                         "optimizations"};
  for (int i = 0; i < c.num_inputs(); ++i) {
    const auto names_it = [&](std::string_view list) { return c.input_name(i).starts_with(list); };
    if (std::ranges::none_of(kLists, names_it)) c.shape(i, 0);
  }
}

void ElementShapes(Inference& c) {
  const std::vector<Shape>& shapes = c.attrs().GetShapes("output_shapes");
  Require(std::ssize(shapes) == c.num_outputs(), "there are {} shapes for {} types", shapes.size(),
          c.num_outputs());
  for (int i = 0; i < c.num_outputs(); ++i) c.SetShape(i, shapes[i]);
  RequireScalarArguments(c);
}

void SetElement(Call& call, Element element) {
  RequireTypes("the element", element, call.instance().output_types);
  for (int i = 0; i < call.num_outputs(); ++i) call.SetOutput(i, std::move(element[i]));
}

void SetHandle(Call& call, const ObjectPtr& resource) {
  call.SetOutput(0, Tensor::OfObject(DType::kResource, resource));
  if (call.num_outputs() > 1) call.Allocate(1, {});
}

}  // namespace ab::dataset
