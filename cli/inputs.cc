#include "cli/inputs.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>
#include <random>

#include "cli/terminal.h"
#include "data/formats/open.h"

namespace anabranch::cli {
namespace {

// The values by input name. A signature's only input needs no name.
std::map<std::string, std::string> ByName(const Signature& signature, std::string_view option,
                                          const std::vector<std::string>& arguments) {
  const std::vector<TensorSpec>& inputs = signature.inputs();
  std::map<std::string, std::string> values;
  for (const std::string& argument : arguments) {
    const size_t equals = argument.find('=');
    const bool is_named = equals != std::string::npos;
    if (!is_named && inputs.size() != 1) {
      throw BadInput("{0} {1} needs a name, as in {0} NAME={1}. The inputs are: {2}.", option,
                     argument, NamesOf(inputs));
    }
    const std::string name = is_named ? argument.substr(0, equals) : inputs.front().name;
    if (std::ranges::count(inputs, name, &TensorSpec::name) == 0) {
      throw BadInput("the signature '{}' has no input '{}'. Its inputs are: {}.", signature.name(),
                     name, NamesOf(inputs));
    }
    if (!values.emplace(name, argument.substr(is_named ? equals + 1 : 0)).second) {
      throw BadInput("{} is given twice for '{}'", option, name);
    }
  }
  return values;
}

Shape ParseShape(std::string_view text) {
  Shape shape;
  for (const char* next = text.begin(); next != text.end();) {
    const auto [end, error] = std::from_chars(next, text.end(), shape.emplace_back());
    if (error != std::errc() || shape.back() < 0 || (end != text.end() && *end != ',')) {
      throw BadInput("'{}' is not a shape. Write it like 1,224,224,3.", text);
    }
    next = end == text.end() ? end : end + 1;
  }
  return shape;
}

Shape DefaultShape(const TensorSpec& input, int64_t rows) {
  Shape shape = input.shape.value_or(Shape{-1, -1});
  if (!shape.empty() && shape[0] < 0) shape[0] = rows;
  if (std::ranges::count(shape, -1) != 0) {
    throw BadInput("the input '{0}' is {1}. Choose its sizes with --shape {0}=SIZE,SIZE,...",
                   input.name, ToString(input));
  }
  return shape;
}

template <class T>
void Randomize(const Tensor& tensor, std::mt19937& random) {
  if (tensor.dtype() != DataTypeOf<T>()) return;
  std::uniform_real_distribution<float> uniform(std::is_integral_v<T> ? 0 : -1,
                                                std::is_integral_v<T> ? 2 : 1);
  for (T& value : tensor.values<T>()) value = static_cast<T>(uniform(random));
}

}  // namespace

SourceOptions ReadingFor(const Signature& signature, const InputArguments& arguments) {
  SourceOptions options = arguments.reading;
  for (const std::string& argument : arguments.columns) {
    for (const auto& [name, list] : ByName(signature, "--column", {argument}))
      std::ranges::copy(Split(list, ','), std::back_inserter(options.columns[name]));
  }
  return options;
}

SourcePtr OpenInputs(const Signature& signature, const std::vector<std::string>& arguments,
                     const SourceOptions& options) {
  std::vector<std::string> named;
  std::vector<std::string> bare;
  for (const std::string& argument : arguments) {
    std::error_code ignored;
    (argument.find('=') == std::string::npos || std::filesystem::exists(argument, ignored) ? bare
                                                                                           : named)
        .push_back(argument);
  }
  if (std::ranges::count_if(arguments,
                            [](const std::string& a) { return a == "-" || a.ends_with("=-"); }) > 1)
    throw BadInput(
        "only one --input can be the standard input. Give it as --input -, with the inputs by "
        "name.");
  std::vector<std::pair<std::string, SourcePtr>> sources;
  Specs unfed = signature.inputs();
  for (const auto& [name, path] : ByName(signature, "--input", named)) {
    const auto input = std::ranges::find(unfed, name, &TensorSpec::name);
    sources.emplace_back(path, OpenSource(path, {*input}, options));
    unfed.erase(input);
  }
  for (const std::string& path : bare) sources.emplace_back(path, OpenSource(path, unfed, options));
  return Zip(std::move(sources));
}

NamedTensors RandomInputs(const Signature& signature, const std::vector<std::string>& arguments,
                          int64_t rows) {
  const std::map<std::string, std::string> shapes = ByName(signature, "--shape", arguments);
  std::mt19937 random(1);
  NamedTensors inputs;
  for (const TensorSpec& input : signature.inputs()) {
    const auto given = shapes.find(input.name);
    const Tensor tensor = Tensor::Zeros(
        input.dtype, given == shapes.end() ? DefaultShape(input, rows) : ParseShape(given->second));
    Randomize<float>(tensor, random);
    Randomize<double>(tensor, random);
    Randomize<int32_t>(tensor, random);
    Randomize<int64_t>(tensor, random);
    inputs.emplace(input.name, tensor);
  }
  return inputs;
}

void MakeFolder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw BadInput("cannot make the folder {}: {}", path, error.message());
}

}  // namespace anabranch::cli
