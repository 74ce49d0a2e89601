// Training as a C program does it: with no parallel device, and nothing of the C++ API's.
#include "api/models.h"

namespace anabranch {
namespace {

class CTraining : public testing::Test {
 protected:
  CTraining() {
    sgd_.kind = AB_SGD;
    sgd_.learning_rate = 0.25;
    options_.loss = AB_MEAN_SQUARED_ERROR;
    options_.optimizer = &sgd_;
  }

  detail::Owned<AB_Trainer, AB_DeleteTrainer> NewTrainer() const {
    return detail::Owned<AB_Trainer, AB_DeleteTrainer>(
        detail::Call(AB_NewTrainer, model_.get(), context_.get(), nullptr, &rows_, &options_));
  }

  const Folder folder_;
  const Model model_{WriteLinearModel(folder_, Diagonal(1, 1))};
  const Context context_;
  const char* const name_ = "x";
  const Tensor x_ = Filled({3, 1}, 1);
  TF_Tensor* const input_ = x_.get();
  const Tensor labels_ = Filled({3, 1}, 5);
  const AB_Rows rows_{&name_, &input_, 1, labels_.get()};
  AB_OptimizerOptions sgd_ = AB_OPTIMIZER_OPTIONS_INIT;
  AB_TrainerOptions options_ = AB_TRAINER_OPTIONS_INIT;
};

// Each step halves the distance from the weight to 5.
TEST_F(CTraining, FitsAndReportsEachStep) {
  const auto trainer = NewTrainer();
  std::vector<double> losses;
  AB_FitOptions fit = AB_FIT_OPTIONS_INIT;
  fit.epochs = 10;
  fit.argument = &losses;
  fit.on_step = [](void* argument, const AB_FitProgress* progress, TF_Status*) {
    static_cast<std::vector<double>*>(argument)->push_back(progress->current->loss);
    return progress->step < 3;
  };
  const detail::Owned<AB_FitProgress, AB_DeleteFitProgress> end(
      detail::Call(AB_Fit, trainer.get(), &rows_, &fit));
  ASSERT_EQ(losses.size(), 3U);
  EXPECT_NEAR(losses[0], 16, 1e-5);
  EXPECT_EQ(std::pair(end->step, end->steps), (std::pair<int64_t, int64_t>(3, 10)));
  ASSERT_EQ(end->num_epochs, 3);
  EXPECT_NEAR(end->history[2]->loss, 1, 1e-5);
  EXPECT_STREQ(AB_TrainerStateName(trainer.get(), 0), "model/w");
  EXPECT_TRUE(
      Near(Tensor(detail::Call(AB_TrainerReadState, trainer.get(), 0)), Diagonal(1, 4.5), 1e-5));
  EXPECT_TRUE(Fails(TF_OUT_OF_RANGE, "no tensor 9",
                    [&] { detail::Call(AB_TrainerReadState, trainer.get(), 9); }));
}

TEST_F(CTraining, ACallbacksErrorEndsIt) {
  AB_FitOptions fit = AB_FIT_OPTIONS_INIT;
  fit.on_step = [](void*, const AB_FitProgress*, TF_Status* status) {
    TF_SetStatus(status, TF_DATA_LOSS, "mine");
    return true;
  };
  EXPECT_TRUE(
      Fails(TF_DATA_LOSS, "mine", [&] { detail::Call(AB_Fit, NewTrainer().get(), &rows_, &fit); }));
}

TEST_F(CTraining, OptionsMayBeShorterButNotUnknown) {
  sgd_.momentum = NAN;
  sgd_.struct_size = offsetof(AB_OptimizerOptions, momentum);
  EXPECT_EQ(AB_OptimizerState(AB_TrainerOptimizer(NewTrainer().get()), 1), nullptr);
  sgd_.struct_size = 0;
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "struct_size", [&] { NewTrainer(); }));
  options_.optimizer = nullptr;
  options_.loss = 7;
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "no AB_Loss", [&] { NewTrainer(); }));
}

TEST_F(CTraining, AnInfinityThatTheModelHadIsNoDivergence) {
  const Folder folder;
  const std::string shape = "attr { key: 'shape' value { shape {} } }";
  const Model model(WriteSavedModel(
      folder,
      Node("x", "Placeholder") + Node("w", "VarHandleOp", {}, shape) +
          Node("floor", "VarHandleOp", {}, shape) +
          ConstNode("one", "DT_FLOAT", {}, "float_val: 1") +
          ConstNode("least", "DT_FLOAT", {}, "float_val: -inf") +
          Node("set", "AssignVariableOp", {"w", "one"}) +
          Node("init", "AssignVariableOp", {"floor", "least", "^set"}) +
          Node("a", "ReadVariableOp", {"w"}) + Node("b", "ReadVariableOp", {"floor"}) +
          Node("product", "Mul", {"x", "a"}) + Node("y", "Maximum", {"product", "b"}),
      "collection_def { key: 'legacy_init_op' value { node_list { value: 'init' } } } "
      "collection_def { key: 'trainable_variables' value { bytes_list { value: '\\n\\003w:0' } } "
      "}"));
  const detail::Owned<AB_Trainer, AB_DeleteTrainer> trainer(
      detail::Call(AB_NewTrainer, model.get(), context_.get(), nullptr, &rows_, &options_));
  AB_DeleteFitProgress(detail::Call(AB_Fit, trainer.get(), &rows_, nullptr));
  detail::Call(AB_TrainerCommit, trainer.get());
  EXPECT_TRUE(Near(RunY(model, x_), Filled({3, 1}, 3), 1e-5));
}

}  // namespace
}  // namespace anabranch
