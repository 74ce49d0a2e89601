#include <thread>

#include "api/models.h"
#include "cli/fixture.h"
#include "cli/workers.h"

namespace anabranch {
namespace {

const std::string kTrain = "train " + kModel + " --input " + kDigits + "pixels.npy --labels " +
                           kDigits + "labels.npy --loss cross-entropy --batch-size 64";

TEST_F(Cli, TrainWritesAModelAndItsHistory) {
  ASSERT_EQ(
      Call(kTrain + " --epochs 2 --validation-split 0.1 --replicas 2 --output " + folder_ / "o"), 0)
      << err_;
  EXPECT_TRUE(Has(out_, "epoch 2/2"));
  EXPECT_TRUE(Has(Read("o/history.csv"), "validation_accuracy\n1,0."));
  EXPECT_NE(Model(folder_ / "o").ReadVariable(0), Model(kModel).ReadVariable(0));
  EXPECT_TRUE(Refuses(kTrain + " --output " + folder_ / "o", 1, "--resume"));
  EXPECT_TRUE(Refuses(kTrain + " --resume --output " + folder_ / "new", 1, "no training"));
  EXPECT_TRUE(Refuses(kTrain + " --output " + kModel, 1, "own folder"));
  EXPECT_TRUE(Refuses(kTrain + " --only nothing --output " + folder_ / "new", 1,
                      "no trainable variable matches"));
}

TEST_F(Cli, TrainResumesAfterASignalWithNothingLost) {
  const std::string train = kTrain + " --epochs 20 --output ";
  ASSERT_EQ(Call(train + folder_ / "unbroken"), 0) << err_;
  for (const std::string signal : {"TERM", "KILL"}) {
    const std::string output = folder_ / signal;
    const std::string script =
        ANABRANCH_PROGRAM " " + train + output + " >/dev/null 2>&1 & while [ ! -e " + output +
        "/training/state.index ] && kill -0 $!; do sleep 0.005; done; kill -" + signal +
        " $!; wait $! 2>/dev/null";
    std::ignore = std::system(script.c_str());
    ASSERT_EQ(Call(train + output + " --resume"), 0) << err_;
    EXPECT_EQ(ReadCheckpoint(output + "/variables/variables"),
              ReadCheckpoint(folder_ / "unbroken/variables/variables"));
    EXPECT_EQ(Read(signal + "/history.csv"), Read("unbroken/history.csv"));
  }
}

TEST_F(Cli, TrainKeepsTheGoodModelAndCheckpointWhenTheWeightsBlowUp) {
  const Folder model;
  const std::string train = "train " + WriteLinearModel(model, Diagonal(1, 1)) + " --input " +
                            folder_ / "x.npy --labels " + folder_ / "y.npy --output " +
                            folder_ / "o --loss mse --optimizer sgd --learning-rate ";
  WriteNpy(folder_ / "x.npy", Filled({1, 1}, 1000));
  WriteNpy(folder_ / "y.npy", Filled({1, 1}, 0));
  ASSERT_EQ(Call(train + "1e-7"), 0) << err_;
  const auto results = [&] {
    return std::tuple(ReadCheckpoint(folder_ / "o/training/state").at("model/w"),
                      Model(folder_ / "o").ReadVariable(0), Read("o/history.csv"));
  };
  const auto good = results();
  // The second leaves the weight finite, but no loss after it.
  for (const char* rate : {"1e35", "1e28"}) {
    EXPECT_TRUE(Refuses(train + rate + " --resume --epochs 2", 1, "stopped being finite"));
    EXPECT_EQ(results(), good);
  }
}

TEST_F(Cli, TrainSharesItsFolderWithNoOtherTraining) {
  std::filesystem::create_directory(folder_ / "o");
  EXPECT_EQ(Call(kTrain + " --output " + folder_ / "o", "flock " + folder_ / "o"), 1);
  EXPECT_TRUE(Has(err_, "another training")) << err_;
}

TEST_F(Cli, AnOutputReplacesWhatAKilledRunLeft) {
  folder_.Write("out.csv.partial-0", "left");
  ASSERT_EQ(Call(kRun + " --output " + folder_ / "out.csv"), 0) << err_;
  EXPECT_FALSE(std::filesystem::exists(folder_ / "out.csv.partial-0"));
}

void ExpectNearWeights(const std::string& got, const std::string& want) {
  const Model a(got);
  const Model b(want);
  for (int i = 0; i < std::ssize(b.variables()); ++i)
    EXPECT_TRUE(Near(a.ReadVariable(i), b.ReadVariable(i), 1e-5F));
}

const std::string kSgd =
    kTrain + " --optimizer sgd --momentum 0.9 --learning-rate 0.01 --epochs 3 --output ";

TEST_F(Cli, FourMpiProcessesTrainAsOneDoes) {
  ASSERT_EQ(Call(kSgd + folder_ / "one"), 0) << err_;
  // Open MPI does not free all that it takes.
  const std::string mpirun =
      "LSAN_OPTIONS=detect_leaks=0 mpirun --allow-run-as-root --oversubscribe --mca btl self,vader "
      "--mca pml ob1 -n 4";
  ASSERT_EQ(Call(kSgd + folder_ / "four", mpirun), 0) << err_;
  ExpectNearWeights(folder_ / "four", folder_ / "one");
}

TEST_F(Cli, MpichsProcessesTrainTogether) {
  ASSERT_EQ(Call(kSgd + folder_ / "one"), 0) << err_;
  ASSERT_EQ(Call(kSgd + folder_ / "two", "LSAN_OPTIONS=detect_leaks=0 mpiexec.mpich -n 2"), 0)
      << err_;
  EXPECT_EQ(out_.find("epoch 3/3"), out_.rfind("epoch 3/3"));
  ExpectNearWeights(folder_ / "two", folder_ / "one");
}

TEST_F(Cli, LaunchedProcessesThatMpiCannotJoinDoNotTrainAlone) {
  const std::string quiet = "LSAN_OPTIONS=detect_leaks=0 OMPI_MCA_btl=self OMPI_MCA_pml=ob1 ";
  const std::string srun = quiet + "SLURM_NTASKS=2 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2";
  EXPECT_EQ(Call(kSgd + folder_ / "o", srun), 1);
  EXPECT_TRUE(Has(err_, "--alone")) << err_;
  EXPECT_FALSE(std::filesystem::exists(folder_ / "o"));
  EXPECT_EQ(Call(kSgd + folder_ / "o --alone", srun), 0) << err_;
  // This is a batch script, which is one process.
  EXPECT_EQ(Call(kSgd + folder_ / "script", "SLURM_NTASKS=2 SLURM_PROCID=0"), 0) << err_;
}

TEST_F(Cli, WorkersRunAndTrainAsOneProcessDoes) {
  const TwoWorkers workers({"--devices", "2"});
  const std::string cluster = " --cluster " + folder_.Write("cluster.json", workers.Json());
  ASSERT_EQ(Call(kRun + " --output " + folder_ / "o" + cluster), 0) << err_;
  EXPECT_TRUE(Near(ReadNpy(folder_ / "o/probabilities.npy"), ReadNpy(kDigits + "probabilities.npy"),
                   1e-5F));
  ASSERT_EQ(Call(kSgd + folder_ / "one"), 0) << err_;
  ASSERT_EQ(Call(kSgd + folder_ / "four" + cluster), 0) << err_;
  ExpectNearWeights(folder_ / "four", folder_ / "one");
}

TEST(Training, ResumesInTheSameClientAfterAWorkerIsKilled) {
  TwoWorkers workers;
  const Folder folder;
  const Model model(kModel);
  const NamedTensors inputs = {{"pixels", ReadNpy(kDigits + "pixels.npy")}};
  const Tensor labels = ReadNpy(kDigits + "labels.npy");
  const Context context;
  const ParallelDevice device(context, Connect(context, workers.cluster()));
  const auto train = [&](const FitOptions& options) {
    const Trainer trainer(model, context, device, inputs, labels, {});
    Fit(trainer, inputs, labels, options);
    return trainer.State();
  };
  FitOptions options{.epochs = 3, .batch_size = 128};
  const NamedTensors unbroken = train(options);
  options.checkpoint = folder / "state";
  std::jthread killer;
  options.on_step = [&](const FitProgress& progress) {
    if (progress.step != 4) return true;
    // The next step starts, and finds the leader dead while it waits for it.
    workers.first.Signal(SIGSTOP);
    killer = std::jthread([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      workers.first.Kill();
    });
    return true;
  };
  EXPECT_TRUE(Fails(TF_UNAVAILABLE, "task:0 at", [&] { train(options); }));
  killer.join();
  workers.first.Start();
  options.on_step = {};
  options.resume = true;
  EXPECT_EQ(train(options), unbroken);
}

}  // namespace
}  // namespace anabranch
