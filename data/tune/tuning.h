// Fine-tuning on people's files, for the command line and for Python.
#pragma once

#include "data/read/source.h"
#include "data/tune/labels.h"

namespace anabranch::data {

// Without a source of labels, they are the rows' kept columns, or else their folders.
struct Material {
  SourcePtr rows{};
  SourcePtr labels{};
  std::string name = "the input";  // For messages.
  std::string name_of_labels = "the file of labels";
  bool is_borrowed = false;  // Both are arrays that the caller holds in memory.
};

// A file of labels. With `columns`, those of its columns.
SourcePtr OpenLabels(const std::string& path, const std::vector<std::string>& columns,
                     const SourceOptions& reading);

struct TuneOptions {
  TrainerOptions trainer{};
  // The last layer is replaced. It alone is trained, with what `trainer.only` names.
  bool has_new_head = false;
  std::vector<std::string> class_weights{};  // As ClassWeights takes them.
  std::vector<std::string> own_classes{};    // The model's names for its classes.
  std::vector<std::string> resumed_classes{};
  SourceOptions reading{};  // What it keeps are the labels' columns.
  std::function<void(double done, int64_t rows)> on_read{};  // It may throw.
};

class Tuning {
 public:
  // Reads all the rows. Where only a new head is trained, it keeps their features in their place.
  Tuning(const Model& model, const Context& context, const ParallelDevice& device,
         Material training, Material validation, TuneOptions options);

  FitProgress Fit(FitOptions options) const;

  // The model with the trained values: the one that it was given, unless it has a new head.
  Model Commit() const;
  // A name for each of its outputs, or none.
  const std::vector<std::string>& classes() const { return classes_; }

 private:
  struct Set {
    DataSet view() const;

    RowStore inputs{};
    Labels labels;
  };

  Labels::Reading LabelReading() const;
  void Read(Material material, Set& set) const;
  int64_t CountClasses() const;
  Model AddHead();

  TuneOptions options_;
  Model model_;
  std::optional<Model> features_;
  std::optional<Model> head_;
  Set training_;
  Set validation_;
  std::vector<std::string> classes_;
  std::vector<float> class_weights_;
  std::optional<Trainer> trainer_;
};

}  // namespace anabranch::data
