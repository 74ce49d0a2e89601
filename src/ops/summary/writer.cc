// Ops that write TensorBoard's event files: TFRecords of Event messages.
#include <atomic>
#include <chrono>
#include <optional>

#include "base/growing_file.h"
#include "format/bytes/wire.h"
#include "format/records/tfrecord.h"
#include "framework/resources.h"
#include "ops/summary/rules.h"
#include "ops/summary/summary.h"

namespace ab {
namespace {

// The fields of an Event.
constexpr int kTimeOfEvent = 1;
constexpr int kStepOfEvent = 2;
constexpr int kVersionOfEvent = 3;
constexpr int kGraphOfEvent = 4;
constexpr int kSummaryOfEvent = 5;

double SecondsSinceEpoch() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string EventOf(int64_t step, int field, std::string_view bytes) {
  std::string event;
  AppendFixedField(event, kTimeOfEvent, SecondsSinceEpoch());
  if (step != 0) AppendVarintField(event, kStepOfEvent, step);
  AppendField(event, field, bytes);
  return event;
}

// Each event goes to the file at once, so none is lost if the process dies, and there is never
// anything to flush.
class EventWriter final : public Resource {
 public:
  static constexpr std::string_view kKind = "summary writer";

  // It does nothing if a file is open.
  void Open(const Path& folder, std::string_view suffix) {
    static std::atomic<int64_t> count = 0;
    folder.ForWriting();
    const std::lock_guard lock(mutex_);
    if (file_) return;
    CreateFolders(folder);
    GrowingFile file(folder + fmt::format("/events.out.tfevents.{:010}.{}.{}{}{}",
                                          static_cast<int64_t>(SecondsSinceEpoch()),
                                          HostAndProcess(), count++,
                                          suffix.starts_with('.') ? "" : ".", suffix));
    file.Append(AsTfRecord(EventOf(0, kVersionOfEvent, "brain.Event:2")));
    file_ = std::move(file);
  }

  void Write(std::string_view event) { Append(AsTfRecord(event)); }
  void Flush() { Append(""); }

  void Close() {
    Flush();
    const std::lock_guard lock(mutex_);
    file_.reset();
  }

  std::string Describe() const override { return std::string(kKind); }

 private:
  void Append(std::string_view bytes) {
    const std::lock_guard lock(mutex_);
    if (!file_) throw NotFound("the summary writer is closed, or has not been given a folder");
    file_->Append(bytes);
  }

  Mutex mutex_;
  std::optional<GrowingFile> file_;
};

EventWriter& WriterOf(const Call& call) { return call.input(0).object<EventWriter>(); }

const Op kSummaryWriter =
    Define(
        "SummaryWriter() -> (writer: resource) where shared_name: string = ''; "
        "container: string = ''")
        .Stateful(Effect::kReads)
        .AllocatesOutputs()
        .Shape(ScalarShape)
        .Kernel([](Call& call) {
          const auto writer = call.environment().resources->FindOrCreate<EventWriter>(
              call.attrs().GetString("container"), call.attrs().GetString("shared_name"),
              [] { return std::make_shared<EventWriter>(); });
          call.SetOutput(0, Tensor::OfObject(DType::kResource, writer));
        });

const Op kCreateSummaryFileWriter =
    Define(
        "CreateSummaryFileWriter(writer: resource, logdir: string, max_queue: int32, "
        "flush_millis: int32, filename_suffix: string) -> ()")
        .Stateful()
        .UsesFiles()
        .Shape([](Inference& c) {
          RequireScalars(c, {1, 2, 3, 4});
        })
        .Kernel([](Call& call) { WriterOf(call).Open(call.PathIn(1), TextIn(call, 4)); });

const Op kFlushSummaryWriter =
    Define("FlushSummaryWriter(writer: resource) -> ()").Stateful().Kernel([](Call& call) {
      WriterOf(call).Flush();
    });

const Op kCloseSummaryWriter =
    Define("CloseSummaryWriter(writer: resource) -> ()").Stateful().Kernel([](Call& call) {
      WriterOf(call).Close();
    });

// Throws INVALID_ARGUMENT unless it is a message.
std::string_view MessageIn(const Call& call, int input) {
  FindField(TextIn(call, input), 1);
  return TextIn(call, input);
}

const Op kImportEvent =
    Define("ImportEvent(writer: resource, event: string) -> ()").Stateful().Kernel([](Call& call) {
      WriterOf(call).Write(MessageIn(call, 1));
    });

// The op's own inputs begin at 2. `contents` gives that field of the event.
Op DefineWrite(std::string_view name, std::string_view inputs, std::string_view attrs,
               std::string (*contents)(const Call&), int field = kSummaryOfEvent) {
  return Define(fmt::format("{}(writer: resource, step: int64, {}) -> (){}{}", name, inputs,
                            attrs.empty() ? "" : " where ", attrs))
      .Stateful()
      .Kernel([contents, field](Call& call) {
        WriterOf(call).Write(EventOf(call.input(1).scalar<int64_t>(), field, contents(call)));
      });
}

const Op kWriteSummary =
    DefineWrite("WriteSummary", "tensor: T, tag: string, summary_metadata: string", "T: type",
                [](const Call& call) {
                  return TensorSummary(TextIn(call, 3), call.input(2), TextIn(call, 4));
                });

const Op kWriteRawProtoSummary = DefineWrite(
    "WriteRawProtoSummary", "tensor: string", "",
    [](const Call& call) { return MergedSummaries(call.input(2).values<String>(), false); });

const Op kWriteGraphSummary = DefineWrite(
    "WriteGraphSummary", "tensor: string", "",
    [](const Call& call) { return std::string(MessageIn(call, 2)); }, kGraphOfEvent);

const Op kWriteScalarSummary =
    DefineWrite("WriteScalarSummary", "tag: string, value: T", "T: real", [](const Call& call) {
      return ScalarSummary(call.input(2), call.input(3));
    }).Shape([](Inference& c) {
      RequireScalars(c, {2, 3});
    });

const Op kWriteHistogramSummary =
    DefineWrite("WriteHistogramSummary", "tag: string, values: T", "T: {real, bool} = float",
                [](const Call& call) { return HistogramSummary(TextIn(call, 2), call.input(3)); });

const Op kWriteImageSummary =
    DefineWrite("WriteImageSummary", "tag: string, tensor: T, bad_color: uint8",
                "max_images: int >= 1 = 3; T: {uint8, double, float, half} = float",
                [](const Call& call) {
                  return ImageSummary(TextIn(call, 2), call.input(3),
                                      call.attrs().GetInt("max_images"), call.input(4));
                })
        .Shape([](Inference& c) { RequireImages(c, 3); });

const Op kWriteAudioSummary =
    DefineWrite("WriteAudioSummary", "tag: string, tensor: float, sample_rate: float",
                "max_outputs: int >= 1 = 3",
                [](const Call& call) {
                  return AudioSummary(TextIn(call, 2), call.input(3),
                                      call.attrs().GetInt("max_outputs"),
                                      call.input(4).scalar<float>());
                })
        .Shape([](Inference& c) { RequireSounds(c, 3); });

const Op kTimestamp =
    Define("Timestamp() -> (ts: double)").Stateful().Shape(ScalarShape).Kernel([](Call& call) {
      call.output(0).scalar<double>() = SecondsSinceEpoch();
    });

}  // namespace
}  // namespace ab
