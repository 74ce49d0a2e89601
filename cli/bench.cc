#include <algorithm>
#include <fstream>

#include "cli/inputs.h"
#include "cli/runner.h"
#include "cli/terminal.h"
#include "cli/timing.h"
#include "data/common/json.h"

namespace anabranch::cli {
namespace {

// The steps, the slowest first, with their figures for one run.
Json StepsOf(const Profile& profile, int64_t runs) {
  std::vector<AB_ProfileStep> steps = profile.steps();
  std::ranges::stable_sort(steps, std::greater(), &AB_ProfileStep::seconds);
  double total = 0;
  for (const AB_ProfileStep& step : steps) total += step.seconds;
  Json list = Json::array();
  for (const AB_ProfileStep& step : steps) {
    list.push_back({{"op", step.op},
                    {"node", step.node},
                    {"calls", step.calls / runs},
                    {"time_us", step.seconds / static_cast<double>(runs) * 1e6},
                    {"gflops", step.flops > 0 ? Json(step.flops / step.seconds / 1e9) : Json()},
                    {"share", total > 0 ? step.seconds / total : 0}});
  }
  return list;
}

// In the Trace Event format.
void WriteTrace(const Profile& profile, const std::string& path) {
  const std::vector<AB_ProfileStep> steps = profile.steps();
  Json events = Json::array();
  for (const AB_ProfileEvent& event : profile.events()) {
    events.push_back({{"name", steps[event.step].op},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", 1},
                      {"ts", event.start * 1e6},
                      {"dur", event.seconds * 1e6},
                      {"args", {{"node", steps[event.step].node}}}});
  }
  std::ofstream file(path);
  file << Dump({{"traceEvents", std::move(events)}}, -1) << std::flush;
  if (!file) throw BadInput("cannot write the trace to {}", path);
}

void Print(const Json& report) {
  const auto duration = [](const Json& value, double unit) {
    return Duration(value.get<double>() * unit);
  };
  std::vector<std::vector<std::string>> table;
  for (const auto& [name, shape] : report["shapes"].items()) {
    table.push_back({"input", name + " " + ToString(shape.get<Shape>())});
  }
  table.push_back({"load", duration(report["load_ms"], 1e-3)});
  table.push_back({"first result", duration(report["first_result_ms"], 1e-3) + ", with the load"});
  table.push_back(
      {"latency", fmt::format("{} (median of {} runs; 80% took {} to {})",
                              duration(report["latency_us"], 1e-6), report["runs"].get<int64_t>(),
                              duration(report["latency_p10_us"], 1e-6),
                              duration(report["latency_p90_us"], 1e-6))});
  table.push_back(
      {"throughput", fmt::format("{:.1f} rows/s", report["rows_per_second"].get<double>())});
  PrintTable(table, "<<");
  if (!report.contains("profile")) return;

  table = {{}, {"share", "time", "calls", "GFLOP/s", "op", "node"}};
  for (const Json& step : report["profile"]) {
    table.push_back(
        {fmt::format("{:.1f}%", 100 * step["share"].get<double>()), duration(step["time_us"], 1e-6),
         step["calls"].dump(),
         step["gflops"].is_null() ? "" : fmt::format("{:.1f}", step["gflops"].get<double>()),
         step["op"], step["node"]});
  }
  PrintTable(table, ">>>><<");
}

}  // namespace

void Bench(const BenchArguments& arguments) {
  const int replicas = arguments.model.replicas;
  const bool profiles = arguments.profile || !arguments.trace_file.empty();
  const Stopwatch loading;
  const Runner runner(arguments.model);
  const double load = loading.seconds();
  const NamedTensors inputs = RandomInputs(runner.signature(), arguments.shapes, replicas);
  const Stopwatch first_run;
  runner.Run(inputs);
  const double first_result = load + first_run.seconds();
  const Latency latency = Measure(runner, inputs, arguments.seconds);

  Json shapes = Json::object();
  int64_t rows = 1;
  for (const auto& [name, tensor] : inputs) {
    shapes[name] = tensor.shape();
    if (!tensor.shape().empty()) rows = tensor.shape()[0];
  }
  Json report = {{"signature", runner.signature().name()},
                 {"shapes", shapes},
                 {"threads", arguments.model.options.threads},
                 {"replicas", replicas},
                 {"load_ms", load * 1e3},
                 {"first_result_ms", first_result * 1e3},
                 {"runs", latency.runs},
                 {"latency_us", latency.median * 1e6},
                 {"latency_p10_us", latency.low * 1e6},
                 {"latency_p90_us", latency.high * 1e6},
                 {"rows_per_second", static_cast<double>(rows) / latency.median}};
  if (profiles) {
    // A profile is of one replica's share of the rows.
    const NamedTensors share =
        replicas == 1 ? inputs : SliceRows(inputs, 0, (rows + replicas - 1) / replicas);
    runner.signature().Run(share);
    Profile profile;
    const int64_t runs =
        Repeat(arguments.seconds / 2, [&] { runner.signature().Run(share, &profile); });
    if (arguments.profile) report["profile"] = StepsOf(profile, runs);
    if (!arguments.trace_file.empty()) WriteTrace(profile, arguments.trace_file);
  }
  arguments.json ? fmt::print("{}", Dump(report)) : Print(report);
}

}  // namespace anabranch::cli
