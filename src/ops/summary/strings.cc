// TF1's summary ops, which give their summaries as strings.
#include "ops/summary/rules.h"
#include "ops/summary/summary.h"

namespace ab {
namespace {

Op DefineSummary(std::string_view head, std::string_view attrs, void (*check)(const Site&),
                 std::string (*summarize)(const Call&)) {
  return Define(fmt::format("{} -> (summary: string) where {}", head, attrs))
      .Shape([check](Inference& c) {
        ScalarShape(c);
        if (check != nullptr) check(c);
      })
      .Kernel([summarize](Call& call) { call.output(0).scalar<String>() = summarize(call); });
}

const Op kScalarSummary = DefineSummary(
    "ScalarSummary(tags: string, values: T)", "T: real",
    [](const Site& site) { Merge(site.partial_shape(0), site.partial_shape(1)); },
    [](const Call& call) { return ScalarSummary(call.input(0), call.input(1)); });

const Op kHistogramSummary = DefineSummary(
    "HistogramSummary(tag: string, values: T)", "T: real = float",
    [](const Site& site) { RequireScalars(site, {0}); },
    [](const Call& call) { return HistogramSummary(TextIn(call, 0), call.input(1)); });

const Op kImageSummary = DefineSummary(
    "ImageSummary(tag: string, tensor: T)",
    "max_images: int >= 1 = 3; T: {uint8, float, half, double} = float; "
    "bad_color: tensor = uint8[255, 0, 0, 255]",
    [](const Site& site) {
      RequireScalars(site, {0});
      RequireImages(site, 1);
    },
    [](const Call& call) {
      return ImageSummary(TextIn(call, 0), call.input(1), call.attrs().GetInt("max_images"),
                          call.attrs().GetTensor("bad_color"));
    });

Op DefineAudioSummary(std::string_view head, std::string_view attrs) {
  return DefineSummary(
      head, fmt::format("{}max_outputs: int >= 1 = 3", attrs),
      [](const Site& site) {
        RequireScalars(site, {0});
        RequireSounds(site, 1);
      },
      [](const Call& call) {
        return AudioSummary(TextIn(call, 0), call.input(1), call.attrs().GetInt("max_outputs"),
                            call.num_inputs() > 2 ? call.input(2).scalar<float>()
                                                  : call.attrs().GetFloat("sample_rate"));
      });
}

const Op kAudioSummary =
    DefineAudioSummary("AudioSummary(tag: string, tensor: float)", "sample_rate: float; ");
const Op kAudioSummaryV2 =
    DefineAudioSummary("AudioSummaryV2(tag: string, tensor: float, sample_rate: float)", "");

// The effect keeps it from being merged with a twin, which has another name.
const Op kTensorSummary =
    DefineSummary("TensorSummary(tensor: T)",
                  "T: type; description: string = ''; labels: list(string) = []; "
                  "display_name: string = ''",
                  nullptr,
                  [](const Call& call) { return NodeSummary(call.instance().name, call.input(0)); })
        .HasEffect(Effect::kReads);

const Op kTensorSummaryV2 = DefineSummary(
    "TensorSummaryV2(tag: string, tensor: T, serialized_summary_metadata: string)", "T: type",
    [](const Site& site) {
      RequireScalars(site, {0, 2});
    },
    [](const Call& call) {
      return TensorSummary(TextIn(call, 0), call.input(1), TextIn(call, 2));
    });

const Op kMergeSummary =
    DefineSummary("MergeSummary(inputs: N*string)", "N: int >= 1", nullptr, [](const Call& call) {
      std::vector<String> all;
      for (int i = 0; i < call.num_inputs(); ++i)
        std::ranges::copy(call.input(i).values<String>(), std::back_inserter(all));
      return MergedSummaries(all, true);
    });

}  // namespace
}  // namespace ab
