// The copies of a model's variables and tables on which eager devices run it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "framework/variable.h"
#include "runtime/plan/compiled_program.h"
#include "runtime/session/session.h"

namespace ab {

// One device's copy, with the plans made for it. It shares its memory, and so its packed weights,
// with the model until one of them writes.
class ModelMirror final : public Resource {
 public:
  static constexpr std::string_view kKind = "model";

  explicit ModelMirror(const Resources& original);
  std::string Describe() const override { return std::string(kKind); }

  Resources& resources() const { return *resources_; }

  // A name always comes with the same program.
  std::shared_ptr<CompiledProgram> Compiled(const std::string& name, const Program& program,
                                            const CompileOptions& options);

  // Takes the model's new values of the variables that no run on this device has written.
  void CatchUp();
  // Takes this one's in any case.
  void Overwrite(const Variable& original);

 private:
  struct Pair {
    std::shared_ptr<const Variable> original;
    std::shared_ptr<Variable> copy;
    // As they were when the two last agreed.
    uint64_t original_version = 0;
    uint64_t copy_version = 0;

    void Copy();
  };

  struct Entry : Cache::Item {
    explicit Entry(std::string key) : name(std::move(key)) {}
    bool Matches(const std::string& key) const { return name == key; }
    static size_t Hash(const std::string& key) { return std::hash<std::string>()(key); }

    const std::string name;
    std::optional<CompiledProgram> compiled;
  };

  Mutex mutex_;
  std::map<const Variable*, Pair> variables_;  // By the original.
  const std::shared_ptr<Resources> resources_;
  Cache::Table<Entry> entries_{resources_->plans};
};

// All of a model's. Each is made on first use, and goes with its device or with this object,
// whichever goes first. Any thread may use it.
class Mirrors {
 public:
  Mirrors(std::shared_ptr<Session> session, int64_t model_id)
      : session_(std::move(session)), name_(fmt::format("model {}", model_id)) {}
  Mirrors(const Mirrors&) = delete;
  Mirrors& operator=(const Mirrors&) = delete;
  ~Mirrors();

  // Up to date.
  std::shared_ptr<ModelMirror> On(Resources& device);

  // For a value that the host has set, which holds on every device.
  void Overwrite(const Variable& original);

 private:
  // The device's Resources own the mirror.
  struct Place {
    std::weak_ptr<Resources> device;
    std::weak_ptr<ModelMirror> mirror;
  };

  const std::shared_ptr<Session> session_;
  const std::string name_;
  Mutex mutex_;
  std::map<const Resources*, Place> places_;
};

}  // namespace ab
