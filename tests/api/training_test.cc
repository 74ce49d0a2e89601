#include "api/helpers.h"

namespace anabranch {
namespace {

class Training : public testing::Test {
 protected:
  Handle Of(const std::string& op, const Handles& inputs) const {
    return Apply(context_, op, inputs);
  }

  const Context context_{{.cpus = 2}};
  const ParallelDevice device_{context_};
};

TEST_F(Training, ATapeGivesFirstAndSecondDerivatives) {
  const Handle x = Vector({2, 3});
  const Handle unused = Vector({1});
  const GradientTape outer(context_);
  const GradientTape inner(context_);
  outer.Watch(x);
  inner.Watch(x);
  inner.Watch(unused);
  const auto slopes = inner.Gradient(Of("Mul", {x, Of("Square", {x})}), {x, unused});
  EXPECT_EQ(Values(*slopes[0]), (Floats{12, 27}));
  EXPECT_FALSE(slopes[1]);
  EXPECT_EQ(Values(*outer.Gradient(*slopes[0], {x}, Vector({1, 2}))[0]), (Floats{12, 36}));
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "not watched", [&] { outer.Gradient(x, {unused}); }));
  EXPECT_TRUE(Fails(TF_UNIMPLEMENTED, "Lgamma", [&] { outer.Gradient(Of("Lgamma", {x}), {x}); }));
}

TEST_F(Training, AStoppedTapeRecordsNoMore) {
  const Handle x = Vector({2, 3});
  const GradientTape tape(context_);
  tape.Watch(x);
  const Handle before = Of("Square", {x});
  tape.Stop();
  EXPECT_FALSE(tape.Gradient(Of("Square", {x}), {x})[0]);
  EXPECT_EQ(Values(*tape.Gradient(before, {x})[0]), (Floats{4, 6}));
}

TEST_F(Training, AStepAveragesOverTheRowsOfAllReplicas) {
  const Variable w(context_, Tensor::Scalar(1.F), device_.name());
  const Optimizer sgd({w}, {.kind = OptimizerOptions::Kind::kSgd, .learning_rate = 0.25});
  const DataParallelStep step(device_, sgd, {TF_FLOAT}, [&](const Handles& x) -> Handles {
    return {Of("Mul", {x[0], w.Read()})};
  });
  const std::vector<Tensor> batch = {Tensor::Of<float>({3}, {1, 2, 3})};
  EXPECT_EQ(step.Train(batch), Floats{2});
  EXPECT_EQ(step.Evaluate(batch), Floats{1});  // The slope was 2, so w is a half.
}

TEST_F(Training, AGatherStaysSparseThroughAFunction) {
  const Variable table(context_, Tensor::Of<float>({3, 2}, {1, 2, 3, 4, 5, 6}));
  const Trace lookup(context_, {TF_INT32}, [&](const Handles& x) -> Handles {
    return {Of("Square", {Op(context_, "ResourceGather")
                              .Input(table.handle())
                              .Input(x[0])
                              .Attr("dtype", TF_FLOAT)
                              .Run()})};
  });
  const GradientTape tape(context_);
  tape.Watch(table);
  const SparseGradient gradient =
      tape.SparseGradients(lookup({Tensor::Of<int32_t>({2}, {2, 2})})[0], {table.handle()})[0];
  EXPECT_EQ(gradient.indices->Resolve(), Tensor::Of<int64_t>({2}, {2, 2}));
  EXPECT_EQ(Values(Dense(gradient, table)), (Floats{0, 0, 0, 0, 20, 24}));
  Optimizer({table}, {.kind = OptimizerOptions::Kind::kSgd, .learning_rate = 0.5})
      .Apply({gradient});
  EXPECT_EQ(Values(table.Value()), (Floats{1, 2, 3, 4, -5, -6}));
}

TEST_F(Training, ATapeKeepsWhatAFunctionDrew) {
  const Trace noisy(context_, {TF_FLOAT}, [&](const Handles& x) -> Handles {
    return {Of(
        "Mul",
        {x[0], Op(context_, "RandomUniform").Input(Of("Shape", x)).Attr("dtype", TF_FLOAT).Run()})};
  });
  const Handle x = Vector({1, 1, 1});
  const GradientTape tape(context_);
  tape.Watch(x);
  const Handle y = noisy({x})[0];
  EXPECT_EQ(Values(*tape.Gradient(y, {x})[0]), Values(y));
}

TEST_F(Training, GradientsPassThroughAParallelDevice) {
  const Handle a = Vector({1});
  const Handle b = Vector({3});
  const Trace square(context_, {TF_FLOAT},
                     [&](const Handles& x) -> Handles { return {Of("Square", x)}; });
  const GradientTape tape(context_);
  tape.Watch(a);
  tape.Watch(b);
  const Handle both = device_.Pack({a, b});
  const Handle total = Op(context_, "CollectiveReduce")
                           .Input(Of("Square", square({both})))
                           .Attr("group_size", 2)
                           .Attr("group_key", 1)
                           .Attr("instance_key", 1)
                           .Attr("merge_op", "Add")
                           .Attr("final_op", "Id")
                           .Attr("subdiv_offsets", std::vector<int64_t>())
                           .Run();
  const Handle first = Op(context_, "TPUReplicatedOutput").Input(total).RunAll(2)[0];
  const auto gradients = tape.Gradient(first, {a, b, both});
  EXPECT_EQ(Values(*gradients[0]), Floats{4});
  EXPECT_EQ(Values(*gradients[1]), Floats{108});
  EXPECT_EQ(ComponentValues(*gradients[2]), (std::vector<Floats>{{4}, {108}}));
}

TEST_F(Training, ATracedTensorIsOfNoUseOutside) {
  Handles kept;
  const Trace trace(context_, {TF_FLOAT}, [&](const Handles& x) { return kept = x; });
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "trace", [&] { Of("Neg", kept); }));
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "no value", [&] { kept[0].Resolve(); }));
}

TEST_F(Training, OptimizersFollowTheirRules) {
  using enum OptimizerOptions::Kind;
  const auto after_two_steps = [&](const OptimizerOptions& options) {
    const Variable x(context_, Vector({1}), device_.name());
    const Optimizer optimizer({x}, options);
    for (const float gradient : {2.F, -1.F})
      optimizer.Apply({{Constant(context_, Vector({gradient}), device_.name())}});
    return Values(x.Value())[0];
  };
  EXPECT_NEAR(after_two_steps({.kind = kSgd, .learning_rate = 0.1}), 0.9, 1e-6);
  EXPECT_NEAR(after_two_steps({.kind = kSgd, .learning_rate = 0.1, .momentum = 0.9}), 0.72, 1e-6);
  const double second = 0.1 * (0.08 / 0.19) / std::sqrt(0.004996 / 0.001999);
  EXPECT_NEAR(after_two_steps({.kind = kAdam, .learning_rate = 0.1}), 0.9 - second, 1e-5);
  EXPECT_NEAR(after_two_steps({.kind = kAdamW, .learning_rate = 0.1, .weight_decay = 1}),
              0.8 * 0.9 - second, 1e-5);
}

class Digits : public testing::Test {
 protected:
  struct Outcome {
    FitProgress progress;
    NamedTensors state;
  };

  Outcome Train(int replicas, const FitOptions& options, const TrainerOptions& how = {}) const {
    const Context context({.cpus = replicas});
    const Trainer trainer(model_, context, ParallelDevice(context), inputs_, labels_, how);
    return {Fit(trainer, inputs_, labels_, options), trainer.State()};
  }

  const Model model_{kDigits + "model"};
  const NamedTensors inputs_ = {{"pixels", SliceRows(ReadNpy(kDigits + "pixels.npy"), 0, 65)}};
  // Those of other rows, so that there is something to learn.
  Tensor labels_ = SliceRows(ReadNpy(kDigits + "labels.npy"), 1, 66);
  const Folder folder_;
};

TEST_F(Digits, ReplicasFollowOneWhenTheLastBatchIsUneven) {
  const FitOptions options{.epochs = 3, .batch_size = 16};
  const TrainerOptions sgd{.optimizer = {.kind = OptimizerOptions::Kind::kSgd, .momentum = 0.5}};
  const Outcome one = Train(1, options, sgd);
  EXPECT_LT(one.progress.history.back().loss, one.progress.history.front().loss - 1);
  for (const int replicas : {2, 3}) {
    const Outcome many = Train(replicas, options, sgd);
    for (size_t i = 0; i < 3; ++i)
      EXPECT_NEAR(many.progress.history[i].loss, one.progress.history[i].loss, 1e-4);
    for (const auto& [name, value] : one.state) {
      if (value.dtype() != TF_FLOAT) continue;
      EXPECT_TRUE(Near(many.state.at(name), value, 1e-5F)) << name;
    }
  }
}

TEST_F(Digits, AResumedRunEndsAsAnUnbrokenOne) {
  FitOptions options{.epochs = 3, .batch_size = 16, .validation_split = 0.2, .seed = 7};
  const Outcome unbroken = Train(2, options);
  options.checkpoint = folder_ / "state";
  options.on_step = [](const FitProgress& progress) { return progress.step != 6; };
  EXPECT_EQ(Train(2, options).progress.history.size(), 1U);
  options.resume = true;
  const Outcome resumed = Train(2, options);
  EXPECT_EQ(resumed.state, unbroken.state);
  EXPECT_EQ(resumed.progress.history[1].loss, unbroken.progress.history[1].loss);
  options.seed = 8;
  EXPECT_TRUE(Fails(TF_FAILED_PRECONDITION, "seed", [&] { Train(2, options); }));
}

TEST_F(Digits, ALossOfNanKeepsTheLastGoodCheckpoint) {
  FitOptions options{.checkpoint = folder_ / "state"};
  Train(1, options);
  const NamedTensors good = ReadCheckpoint(options.checkpoint);
  options.epochs = 5;
  options.resume = true;
  EXPECT_TRUE(Fails(TF_ABORTED, "learning rate",
                    [&] { Train(1, options, {.optimizer = {.learning_rate = 1e30}}); }));
  EXPECT_EQ(ReadCheckpoint(options.checkpoint), good);
}

TEST_F(Digits, WrongLabelsAreRefusedBeforeTheFirstStep) {
  labels_.values<int32_t>()[64] = 10;
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "row 65", [&] { Train(1, {}); }));
  labels_ = SliceRows(labels_, 0, 64);
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "65 rows", [&] { Train(1, {}); }));
}

TEST_F(Digits, EachLossIsWhatItsNameSays) {
  const Floats p = Values(model_.signature().Run(inputs_).at("probabilities"));
  Floats hot(p.size());
  for (size_t i = 0; i < 65; ++i) hot[i * 10 + labels_.values<int32_t>()[i]] = 1;
  double squares = 0;
  double entropy = 0;
  double binary = 0;
  for (size_t i = 0; i < p.size(); ++i) {
    squares += (p[i] - hot[i]) * (p[i] - hot[i]) / 650;
    entropy -= hot[i] * std::log(p[i]) / 65;
    binary += (std::log1p(std::exp(p[i])) - p[i] * hot[i]) / 650;
  }
  const auto loss_of = [&](const TrainerOptions& how) {
    return Train(1, {.batch_size = 65}, how).progress.history[0].loss;
  };
  EXPECT_NEAR(loss_of({}), entropy, 1e-4);
  labels_ = Tensor::Of({65, 10}, hot);
  EXPECT_NEAR(loss_of({}), entropy, 1e-4);
  EXPECT_NEAR(loss_of({.loss = Loss::kMeanSquaredError}), squares, 1e-6);
  EXPECT_NEAR(loss_of({.loss = Loss::kBinaryCrossEntropy, .probabilities = false}), binary, 1e-6);
}

TEST_F(Digits, AStepIsTakenBackByRestoringTheState) {
  const Context context({.cpus = 2});
  const Trainer trainer(model_, context, ParallelDevice(context), inputs_, labels_, {});
  const NamedTensors state = trainer.State();
  const Floats before = trainer.Evaluate(inputs_, labels_);
  EXPECT_NEAR(trainer.Train(inputs_, labels_)[0], before[0], 1e-5);
  EXPECT_LT(trainer.Evaluate(inputs_, labels_)[0], before[0]);
  trainer.Restore(state);
  EXPECT_EQ(trainer.Evaluate(inputs_, labels_), before);
}

TEST_F(Digits, ADataSetTrainsAsItsRowsInMemoryDo) {
  const Context context;
  const Trainer trainer(model_, context, ParallelDevice(context), inputs_, labels_, {});
  const DataSet rows{65, [&](std::span<const int64_t> chosen) {
                       return Examples{{{"pixels", GatherRows(inputs_.at("pixels"), chosen)}},
                                       GatherRows(labels_, chosen)};
                     }};
  const FitProgress end = Fit(trainer, rows, {.epochs = 2, .validation = rows});
  EXPECT_EQ(trainer.State(), Train(1, {.epochs = 2}).state);
  EXPECT_NEAR(end.history[1].validation_loss, trainer.Evaluate(inputs_, labels_)[0], 1e-4);
  EXPECT_TRUE(Fails(TF_NOT_FOUND, "gone", [&] {
    Fit(trainer, {65, [](auto) -> Examples { throw Error(TF_NOT_FOUND, "gone"); }});
  }));
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "row 102 is 10", [&] {
    trainer.CheckLabels(Vector({9, 10}), 100);
  }));
}

TEST_F(Digits, PatienceEndsARunAndTheBestEpochIsKeptThroughAResume) {
  // The training labels are wrong, so the loss on the right ones soon rises.
  const Tensor right = SliceRows(ReadNpy(kDigits + "labels.npy"), 0, 65);
  const DataSet validation{65, [&](std::span<const int64_t> chosen) {
                             return Examples{{{"pixels", GatherRows(inputs_.at("pixels"), chosen)}},
                                             GatherRows(right, chosen)};
                           }};
  FitOptions options{.epochs = 3,
                     .checkpoint = folder_ / "state",
                     .validation = validation,
                     .patience = 3,
                     .keeps_best = true};
  const TrainerOptions how{.optimizer = {.learning_rate = 0.01}};
  Train(1, options, how);
  options.epochs = 50;
  options.resume = true;
  const Outcome outcome = Train(1, options, how);
  const std::vector<EpochResult>& history = outcome.progress.history;
  const int64_t best =
      std::ranges::min_element(history, {}, &EpochResult::validation_loss) - history.begin() + 1;
  EXPECT_EQ(outcome.progress.best_epoch, best);
  EXPECT_EQ(history.size(), best + 3);
  for (const auto& [name, value] : Train(1, {.epochs = best}, how).state)
    EXPECT_TRUE(!name.starts_with("model/") || outcome.state.at(name) == value) << name;
}

TEST_F(Digits, AClassWeightScalesItsRowsLoss) {
  labels_ = Tensor::Zeros(TF_INT32, {65});
  FitOptions options{.batch_size = 65};
  const double plain = Train(1, options).progress.history[0].loss;
  options.class_weights = {3, 1, 1, 1, 1, 1, 1, 1, 1, 1};
  EXPECT_NEAR(Train(2, options).progress.history[0].loss, 3 * plain, 1e-3);
}

TEST_F(Digits, ANewHeadReadsWhatTheOldLastLayerRead) {
  const Tensor features =
      WithNewHead(model_, {.part = AB_FEATURES_ONLY}).signature().Run(inputs_).at("features");
  const Model whole =
      WithNewHead(model_, {.activation = AB_SOFTMAX, .features = features.shape()[1], .units = 10});
  const auto index = [](const Model& model, const auto& is_wanted) {
    const std::vector<TensorSpec> all = model.variables();
    return static_cast<int>(std::ranges::find_if(all, is_wanted) - all.begin());
  };
  // With the old layer's weights, it is the old model.
  for (const Shape& shape : {Shape{features.shape()[1], 10}, Shape{10}}) {
    const auto has_shape = [&](const TensorSpec& v) { return v.shape == shape; };
    const auto is_new = [&](const TensorSpec& v) {
      return has_shape(v) && v.name.starts_with("new_head/");
    };
    whole.WriteVariable(index(whole, is_new), model_.ReadVariable(index(model_, has_shape)));
  }
  whole.Save(folder_ / "whole");
  EXPECT_TRUE(Near(Model(folder_ / "whole").signature().Run(inputs_).at("probabilities"),
                   model_.signature().Run(inputs_).at("probabilities"), 1e-6F));
}

TEST_F(Digits, OnlyTheChosenVariablesChangeAndAreSaved) {
  const Context context;
  const Trainer trainer(model_, context, ParallelDevice(context), inputs_, labels_,
                        {.only = {"dense/*"}});
  Fit(trainer, inputs_, labels_);
  trainer.Commit();
  model_.Save(folder_ / "tuned");
  const Model tuned(folder_ / "tuned");
  const Model original(kDigits + "model");
  EXPECT_EQ(tuned.signature().Run(inputs_), model_.signature().Run(inputs_));
  for (int i = 0; const TensorSpec& variable : tuned.variables()) {
    EXPECT_EQ(tuned.ReadVariable(i) != original.ReadVariable(i),
              variable.name.starts_with("dense/"))
        << variable.name;
    ++i;
  }
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "own folder", [&] { tuned.Save(folder_ / "tuned/."); }));
}

}  // namespace
}  // namespace anabranch
