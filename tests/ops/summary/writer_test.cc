// tests/python/test_deployed.py has TensorFlow's bytes for each kind of summary.
#include "base/file.h"
#include "format/bytes/wire.h"
#include "format/records/tfrecord.h"
#include "ops/literals.h"

namespace ab {
namespace {

Tensor Text(std::string_view text) { return Tensor::Scalar<String>(text); }

class SummaryWriter : public testing::Test {
 protected:
  void Open() {
    RunOp("CreateSummaryFileWriter", {writer_, Text(folder_ / "logs/run"), Tensor::Scalar(10),
                                      Tensor::Scalar(1000), Text(".v2")});
  }

  void Write(std::string_view op, std::vector<Tensor> inputs) {
    inputs.insert(inputs.begin(), {writer_, Tensor::Scalar<int64_t>(7)});
    RunOp(op, std::move(inputs));
  }

  std::vector<Path> Files() const {
    return MatchingPaths(folder_.At("logs/run/events.out.tfevents.*.v2"));
  }

  // Without the time that each begins with.
  std::vector<std::string> Events() const {
    InputStream stream(Files().at(0), Compression::kNone);
    std::vector<std::string> events;
    while (const auto event = ReadTfRecord(stream)) events.push_back(event->substr(9));
    return events;
  }

  const TemporaryFolder folder_;
  const Tensor writer_ = RunOp("SummaryWriter", {});
};

std::string AtStep7(const Tensor& summary) {
  std::string event = "\x10\x07";
  AppendField(event, 5, summary.scalar<String>());
  return event;
}

TEST_F(SummaryWriter, WritesEachEventAtOnce) {
  const Tensor tag = Text("tag");
  const Tensor values = RandomTensor({1, 4, 2});
  const Tensor images = RandomTensor({2, 3, 4, 3});
  const Tensor rate = Tensor::Scalar(8000.0F);
  const Tensor scalar = RunOp("ScalarSummary", {tag, rate});
  Open();
  Write("WriteScalarSummary", {tag, rate});
  Write("WriteRawProtoSummary", {scalar});
  Write("WriteSummary", {values, tag, Text("")});
  Write("WriteHistogramSummary", {tag, values});
  Write("WriteAudioSummary", {tag, values, rate});
  Write("WriteImageSummary", {tag, images, Vec<uint8_t>({1, 2, 3})});
  Write("WriteGraphSummary", {Text("\x18\x01")});
  EXPECT_EQ(Events(), (std::vector<std::string>{
                          "\x1a\rbrain.Event:2",
                          AtStep7(scalar),
                          AtStep7(scalar),
                          AtStep7(RunOp("TensorSummaryV2", {tag, values, Text("")})),
                          AtStep7(RunOp("HistogramSummary", {tag, values})),
                          AtStep7(RunOp("AudioSummaryV2", {tag, values, rate})),
                          AtStep7(RunOp("ImageSummary", {tag, images})),
                          "\x10\x07\x22\x02\x18\x01",
                      }));
}

TEST_F(SummaryWriter, HasOneFileFromEachOpeningToItsClose) {
  EXPECT_TRUE(Fails(Code::kNotFound, "folder", [&] { RunOp("FlushSummaryWriter", {writer_}); }));
  Open();
  Open();
  EXPECT_EQ(Files().size(), 1);
  RunOp("CloseSummaryWriter", {writer_});
  EXPECT_TRUE(Fails(Code::kNotFound, "closed", [&] { Write("WriteGraphSummary", {Text("")}); }));
  Open();
  EXPECT_EQ(Files().size(), 2);
}

TEST_F(SummaryWriter, RefusesWhatIsNoMessage) {
  Open();
  EXPECT_TRUE(Refuses("ImportEvent", {writer_, Text("\x0a\x7f")}, ""));
  EXPECT_EQ(Events().size(), 1);
}

}  // namespace
}  // namespace ab
