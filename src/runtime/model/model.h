// A model file, loaded, with its inputs and outputs under their own names.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "format/model/model_path.h"
#include "format/model/saved_model.h"
#include "runtime/eager/callable.h"
#include "runtime/model/head.h"
#include "runtime/model/mirrors.h"
#include "runtime/model/signatures.h"
#include "runtime/session/session.h"

namespace ab {

struct ModelOptions {
  std::set<std::string> tags{};        // Empty: "serve", or whatever the only graph has.
  std::vector<std::string> outputs{};  // Tensors to give in place of the model's own signatures.
  std::vector<std::string> inputs{};   // Tensors to feed.
  bool keeps_state = false;
  bool has_numbered_names = false;
  bool takes_any_shapes = false;
  Config config{};
  CompileOptions compile{};
};

struct TfliteBytes {
  std::string_view bytes;
};

struct NamedInput {
  std::string_view name;
  Tensor value;
};

struct Feeds {
  SmallVector<Output, 4> tensors;
  std::vector<Tensor> values;
};

// Throws INVALID_ARGUMENT unless the inputs have the signature's names, dtypes and shapes.
Feeds FeedsOf(const ModelSignature& signature, std::span<const NamedInput> inputs);

// The one of that name, or with no name the only one or the only one of floats.
const Port& ChooseOutput(const ModelSignature& signature, std::string_view name);

// Many threads may run a model at once.
class Model {
 public:
  // See LocateModel for `path`. A GraphDef gets one signature, from its
  // placeholders to the tensors that nothing reads.
  Model(const std::string& path, const ModelOptions& options);
  Model(TfliteBytes file, const ModelOptions& options);
  // One signature of `base` with a new last layer. It starts with the values that `base` has now.
  Model(const Model& base, const HeadOptions& head);

  const std::vector<ModelSignature>& signatures() const { return signatures_; }
  // An empty name means "serving_default", or the only one. Throws NOT_FOUND.
  const ModelSignature& GetSignature(std::string_view name) const;

  // As they were after loading.
  const std::vector<Port>& variables() const { return variables_; }

  Tensor ReadVariable(int index) const;
  void WriteVariable(int index, const Tensor& value) const;
  // These two read the model's folder again.
  std::vector<bool> TrainableVariables() const;
  void Save(const std::string& folder) const;

  // Of those in the graph and its functions, the ops that we lack.
  std::set<std::string> MissingOps() const;
  // Throws what a run would, if the signature needs an op that we lack.
  void Check(const ModelSignature& signature) const;

  bool ChangesState(const ModelSignature& signature) const;

  // `profile` may be null.
  std::vector<Tensor> Run(const ModelSignature& signature, std::span<const NamedInput> inputs,
                          std::span<const std::string_view> outputs, Profile* profile) const;
  // Compiles for that run, and gives what is known of its outputs.
  std::vector<Fact> Prepare(const ModelSignature& signature, std::span<const NamedInput> inputs,
                            std::span<const std::string_view> outputs) const;
  std::string Explain(const ModelSignature& signature, std::span<const NamedInput> inputs) const;
  std::string Draw(const ModelSignature& signature, std::span<const NamedInput> inputs) const;
  std::string ToStableHlo(const ModelSignature& signature,
                          std::span<const NamedInput> inputs) const;

  // The signature as an eager function (function.h), under a name that no other has. The model
  // keeps it.
  std::string FunctionName(const ModelSignature& signature) const;
  std::shared_ptr<Callable> AsFunction(const ModelSignature& signature) const;
  // The signature with a handle for each of variables() as further inputs.
  Program Trainable(const ModelSignature& signature) const;
  bool GivesProbabilities(const ModelSignature& signature, int output) const;

  bool has_recurrent_state() const { return has_recurrent_state_; }
  void ResetState() const;

  Session& session() const { return *session_; }
  // Where it was found.
  const ModelPath& source() const { return source_; }
  // Whether nothing has happened to it, or can, that loading it again would undo.
  bool IsAsLoaded() const;
  // About the bytes that it takes.
  size_t Footprint() const;

 private:
  Model(ModelPath source, const ModelOptions& options);

  std::map<std::string, SignatureDef> Load(const ModelOptions& options);
  std::map<std::string, SignatureDef> LoadTflite(const std::string& name, std::string bytes,
                                                 const ModelOptions& options);
  void ChooseSignatures(const std::map<std::string, SignatureDef>& defs,
                        const ModelOptions& options);
  void FinishLoading();
  Tensor HandleOf(int variable) const;
  SavedModel ReadAgain() const;

  const int64_t id_;
  ModelPath source_;
  std::shared_ptr<Session> session_;
  std::shared_ptr<Mirrors> mirrors_;
  uint64_t changes_of_loading_ = 0;
  std::vector<ModelSignature> signatures_;
  std::vector<Port> variables_;
  std::set<std::string> tags_;
  std::string init_op_;
  std::vector<Asset> assets_;
  bool has_recurrent_state_ = false;
  // The trainable variables of a model that is made from another, and that so no file describes.
  std::optional<std::set<std::string>> derived_;

  mutable Mutex mutex_;
  mutable std::map<const ModelSignature*, std::shared_ptr<Callable>> functions_;
};

}  // namespace ab
