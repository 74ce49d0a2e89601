#include <algorithm>
#include <filesystem>
#include <random>

#include "cli/inputs.h"
#include "cli/timing.h"
#include "data/common/json.h"
#include "data/run/batcher.h"
#include "data/run/scores.h"

namespace anabranch::cli {
namespace {

namespace fs = std::filesystem;

// An even sample, as files and folders are often sorted by class.
std::vector<NamedTensors> CalibrationBatches(const Signature& signature,
                                             const QuantizeArguments& arguments) {
  SourceOptions reading = ReadingFor(signature, arguments.input);
  reading.waits = true;
  const SourcePtr source = OpenInputs(signature, arguments.input.files, reading);
  const Batcher batcher(signature, *source, reading, {.batch_size = arguments.batch_size});
  const size_t most = (arguments.rows + batcher.rows() - 1) / batcher.rows();
  std::vector<NamedTensors> batches;
  std::mt19937_64 random;
  size_t seen = 0;
  while (const std::optional<Batch> batch = NextGood(*source, batcher.rows(), reading)) {
    const size_t place = seen < most ? seen : random() % (seen + 1);
    batches.resize(std::min(++seen, most));
    if (place < most) batches[place] = batcher.InputsFor(*batch);
  }
  if (seen == 0) throw BadInput("--calibrate has no rows");
  if (seen > most)
    reading.notes.Say(fmt::format(
        "calibrating on a sample of {} of the {} batches. --rows takes more.", most, seen));
  return batches;
}

// The best class along the last axis, for each place along the others.
std::vector<int64_t> BestClasses(const Tensor& scores) {
  const std::span<const float> all = scores.values<float>();
  const int64_t classes = scores.shape().back();
  std::vector<int64_t> best;
  for (auto row = all.begin(); row != all.end(); row += classes)
    best.push_back(std::max_element(row, row + classes) - row);
  return best;
}

// For each output that could be scores, the share of its rows that keep their top class.
Json Agreement(const Runner& original, const Runner& quantized,
               const std::vector<NamedTensors>& batches) {
  std::map<std::string, std::pair<double, double>> same_of_all;
  for (const NamedTensors& batch : batches) {
    const NamedTensors found = quantized.Run(batch);
    for (const auto& [name, scores] : original.Run(batch)) {
      if (scores.dtype() != TF_FLOAT || scores.shape().empty() || scores.shape().back() < 2)
        continue;
      const std::vector<int64_t> before = BestClasses(scores);
      const std::vector<int64_t> after = BestClasses(found.at(name));
      for (size_t i = 0; i < before.size(); ++i) {
        same_of_all[name].first += i < after.size() && before[i] == after[i] ? 1 : 0;
        same_of_all[name].second += 1;
      }
    }
  }
  Json shares = Json::object();
  for (const auto& [name, counts] : same_of_all) shares[name] = counts.first / counts.second;
  return shares;
}

uintmax_t BytesOnDisk(const fs::path& model) {
  if (!fs::is_directory(model)) return fs::file_size(model);
  uintmax_t bytes = 0;
  for (const char* part : {"saved_model.pb", "saved_model.pbtxt", "saved_model.cpb"})
    bytes += fs::exists(model / part) ? fs::file_size(model / part) : 0;
  std::error_code has_none;
  for (const fs::directory_entry& file : fs::directory_iterator(model / "variables", has_none))
    bytes += file.is_regular_file() ? file.file_size() : 0;
  return bytes;
}

void PrintQuantizeReport(const Json& report) {
  std::vector<std::vector<std::string>> rows = {
      {"layers in bytes",
       fmt::format("{} of {}", report["quantized_layers"].get<int>(), report["layers"].get<int>())},
      {"relative error", fmt::format("{:.2g}", report["error"].get<double>())}};
  for (const auto& [name, share] : report["same_top_class"].items())
    rows.push_back(
        {"same top class", fmt::format("{:.1f}% of {}", 100 * share.get<double>(), name)});
  const auto compare = [&](const std::string& label, const char* key, auto show) {
    const double before = report["original"][key];
    const double after = report["quantized"][key];
    rows.push_back(
        {label, fmt::format("{}, from {} ({:.2f}x)", show(after), show(before), before / after)});
  };
  compare("size", "bytes", [](double bytes) { return fmt::format("{:.2f} MB", bytes / 1e6); });
  compare("time of a batch", "seconds", Duration);
  PrintTable(rows, "<<");
}

}  // namespace

void Quantize(const QuantizeArguments& arguments) {
  ModelArguments model = arguments.model;
  model.options.precision = "f32";
  const Runner original(model);
  if (original.model().signatures().size() > 1) {
    arguments.input.reading.notes.Say(
        fmt::format("only the signature '{}' is written. --signature chooses it.",
                    original.signature().name()));
  }
  const std::vector<NamedTensors> batches = CalibrationBatches(original.signature(), arguments);
  const AB_QuantizeOutcome outcome = anabranch::Quantize(
      original.signature(), batches, arguments.max_error, arguments.output_folder);
  if (const std::string labels = FindOwnLabels(original.model()); !labels.empty())
    fs::copy_file(labels, fs::path(arguments.output_folder) / "labels.txt",
                  fs::copy_options::skip_existing);

  const Runner quantized({.path = arguments.output_folder,
                          .signature = original.signature().name(),
                          .options = {.threads = model.options.threads, .is_restricted = true},
                          .cluster = {}});
  const auto costs = [&](const Runner& runner) -> Json {
    constexpr double kSeconds = 0.5;
    return {{"bytes", BytesOnDisk(runner.model().path())},
            {"seconds", Measure(runner, batches.front(), kSeconds).median}};
  };
  const Json report = {
      {"layers", outcome.layers},    {"quantized_layers", outcome.quantized_layers},
      {"error", outcome.error},      {"same_top_class", Agreement(original, quantized, batches)},
      {"original", costs(original)}, {"quantized", costs(quantized)}};
  if (arguments.json) return fmt::print("{}", Dump(report));
  fmt::print("wrote {}\n", Printable(arguments.output_folder));
  PrintQuantizeReport(report);
}

}  // namespace anabranch::cli
