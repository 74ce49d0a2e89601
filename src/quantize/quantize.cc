#include "quantize/quantize.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <ranges>
#include "base/file.h"
#include "base/memory.h"
#include "base/threads.h"
#include "compiler/prune.h"
#include "quantize/deviation.h"
#include "quantize/freeze.h"
#include "quantize/rewrite.h"
#include "quantize/write.h"

namespace ab::quantize {
namespace {

using Choice = std::span<const QuantizedLayer* const>;

// Runs a float program, and others that are made from it, on the calibration batches.
class Trials {
 public:
  Trials(Session& session, Program program, std::span<const Feeds> batches)
      : session_(session),
        batches_(batches),
        original_(std::move(program), {}, *session.resources()) {
    for (const Feeds& batch : batches) expected_.push_back(Run(original_, batch));
  }

  const Program& program() const { return original_.lowered(); }

  // Trials that tell the layers apart on few rows. They are of the scores before a softmax or a
  // choice, as after those, the odd row on the edge has all the error.
  Trials ForRanking(std::vector<Feeds>& sample) const {
    constexpr int64_t kRows = 12;
    const std::vector<Tensor>& inputs = batches_.front().values;
    const int64_t each = inputs.empty() || inputs[0].rank() == 0 ? 1 : inputs[0].dim(0);
    const size_t count =
        std::min<size_t>(batches_.size(), CeilDiv(kRows, std::max<int64_t>(each, 1)));
    for (size_t i = 0; i < count; ++i) sample.push_back(batches_[i * batches_.size() / count]);
    Program scores = program();
    for (const Step& step : scores.steps | std::views::reverse) {
      if (step.Is("Softmax") || step.Is("Sigmoid") || step.Is("ArgMax") || step.Is("Identity"))
        std::ranges::replace(scores.outputs, step.outputs[0], step.inputs[0]);
    }
    return {session_, std::move(scores), sample};
  }

  std::vector<Statistics> Calibrate(std::span<const Layer> layers) const {
    Program probe = program();
    probe.outputs.clear();
    std::vector<Statistics> all;
    std::vector<size_t> probed;
    for (const Layer& layer : layers) {
      if (!layer.is_table) {
        probe.outputs.push_back(probe.steps[layer.step].inputs[0]);
        probed.push_back(all.size());
      }
      all.emplace_back(layer);
    }
    Prune(probe);
    CompiledProgram compiled(std::move(probe), {}, *session_.resources());
    const auto show_all = [&](auto look) {
      for (const Feeds& batch : batches_) {
        const std::vector<Tensor> inputs = Run(compiled, batch);
        ParallelTasks(std::ssize(inputs), [&](int64_t i) { (all[probed[i]].*look)(inputs[i]); });
      }
    };
    show_all(&Statistics::Survey);
    for (const size_t i : probed) {
      // Layers that share their weights go on doing so.
      const auto address = [](const Layer& layer) { return layer.weights.address(); };
      if (std::ranges::count(layers, address(layers[i]), address) == 1) all[i].ProposeFactors();
    }
    show_all(&Statistics::TryFactors);
    ParallelTasks(std::ssize(all), [&](int64_t i) { all[i].JudgeFactors(); });
    return all;
  }

  double ErrorWith(Choice layers) const {
    CompiledProgram compiled(WithQuantized(program(), layers), {}, *session_.resources());
    Deviation deviation;
    for (size_t i = 0; i < batches_.size(); ++i)
      deviation.Add(expected_[i], Run(compiled, batches_[i]));
    return deviation.Worst();
  }

 private:
  std::vector<Tensor> Run(CompiledProgram& compiled, const Feeds& batch) const {
    std::vector<Tensor> outputs(compiled.lowered().outputs.size());
    session_.Run(compiled, batch.values, outputs);
    return outputs;
  }

  Session& session_;
  std::span<const Feeds> batches_;
  CompiledProgram original_;  // While it lives, the others find their float weights packed.
  std::vector<std::vector<Tensor>> expected_;
};

std::vector<QuantizedLayer> QuantizeEach(const Trials& trials, std::span<const Layer> layers) {
  const std::vector<Statistics> statistics = trials.Calibrate(layers);
  std::map<std::tuple<const void*, int64_t, int>, ByteWeights> bytes;
  std::vector<QuantizedLayer> all;
  for (size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = layers[i];
    Require(statistics[i].is_finite(),
            "on the calibration rows, the input of '{}' is not finite. Leave out the rows that "
            "cause it.",
            trials.program().steps[layer.step].instance->name);
    const std::tuple key(layer.weights.address(), layer.weights.dim(1), layer.axis);
    all.emplace_back(layer, bytes.try_emplace(key, layer, statistics[i]).first->second,
                     statistics[i]);
  }
  return all;
}

// First come those that add the least error for the room and the time that they save.
void Rank(const Trials& trials, std::vector<const QuantizedLayer*>& layers) {
  double all_weights = 0;
  double all_products = 1;
  for (const QuantizedLayer* layer : layers) {
    all_weights += static_cast<double>(layer->weights.steps.size());
    all_products += layer->products;
  }
  std::vector<Feeds> sample;
  const Trials few = trials.ForRanking(sample);
  std::map<const QuantizedLayer*, double> prices;
  for (const QuantizedLayer* layer : layers) {
    const double gain = static_cast<double>(layer->weights.steps.size()) / all_weights +
                        layer->products / all_products;
    prices[layer] = std::pow(few.ErrorWith({&layer, 1}), 2) / gain;
  }
  std::ranges::stable_sort(layers, {}, [&](const QuantizedLayer* layer) { return prices[layer]; });
}

// Drops the most sensitive layers, as few as it can. Returns the error of the rest.
double MeetBound(const Trials& trials, std::vector<const QuantizedLayer*>& layers,
                 double max_error) {
  double error = trials.ErrorWith(layers);
  if (error <= max_error) return error;
  Rank(trials, layers);
  size_t good = 0;
  double good_error = 0;
  for (size_t bad = layers.size(); bad - good > 1;) {
    const size_t count = (good + bad) / 2;
    const double found = trials.ErrorWith({layers.data(), count});
    (found <= max_error ? good : bad) = count;
    (found <= max_error ? good_error : error) = found;
  }
  if (good == 0) {
    throw FailedPrecondition(
        "even the least sensitive layer alone gives an error of {:.2g}. Allow more than {:.2g}.",
        error, max_error);
  }
  layers.resize(good);
  return good_error;
}

}  // namespace

Outcome Quantize(const Model& model, const ModelSignature& signature,
                 std::span<const Feeds> batches, double max_error, const std::string& folder) {
  Require(!batches.empty(), "quantizing needs at least one batch of calibration rows");
  Require(max_error > 0, "the bound on the error is {}, but must be positive", max_error);
  const std::span<const Output> fed = batches.front().tensors;
  for (const Feeds& batch : batches)
    Require(std::ranges::equal(batch.tensors, fed), "all batches must have the same inputs");
  if (PathExists(Path::OfHost(folder + "/saved_model.pb")))
    throw AlreadyExists("'{}' holds a model already. Choose another folder.", folder);

  const ScopedThreadLimit limit(model.session().thread_limit());
  const Trials trials(model.session(), Frozen(model.session(), {fed, TensorsOf(signature.outputs)}),
                      batches);
  const std::vector<Layer> layers = FindLayers(trials.program());
  if (layers.empty()) {
    throw FailedPrecondition(
        "the model would gain nothing: outside its loops, it has no float32 product, convolution "
        "or table of at least 32 channels and 4,096 weights");
  }
  const std::vector<QuantizedLayer> all = QuantizeEach(trials, layers);
  std::vector<const QuantizedLayer*> chosen;
  for (const QuantizedLayer& layer : all) chosen.push_back(&layer);
  const double error = MeetBound(trials, chosen, max_error);
  WriteProgram(WithQuantized(trials.program(), chosen), signature, fed, folder);
  return {static_cast<int>(all.size()), static_cast<int>(chosen.size()), error};
}

}  // namespace ab::quantize
