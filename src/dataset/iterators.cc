// Iterators as resources, which keep their place from one run to the next.
#include <cmath>
#include <thread>

#include "base/text.h"
#include "dataset/define.h"
#include "framework/resources.h"
#include "framework/shared_name.h"
#include "ops/list/containers.h"

namespace ab::dataset {
namespace {

// Many threads may pull from it, and take turns.
class SharedIterator final : public Resource {
 public:
  static constexpr std::string_view kKind = "iterator";

  explicit SharedIterator(const Attrs& attrs) : types_(attrs.GetTypes("output_types")) {}

  const std::vector<DType>& types() const { return types_; }
  std::string Describe() const override { return std::string(kKind); }

  void Start(DatasetPtr dataset, const Environment& environment) {
    const Turn turn(*this, environment);
    StartInTurn(std::move(dataset));
  }

  void StartOnce(const BoundFunction& make, const Environment& environment) {
    const Turn turn(*this, environment);
    if (!iterator_) StartInTurn(make.MakeDataset({}, environment));
  }

  void Stop(const Environment& environment) {
    const Turn turn(*this, environment);
    iterator_.reset();
  }

  MaybeElement Next(const Environment& environment) {
    const Turn turn(*this, environment);
    if (!iterator_)
      throw FailedPrecondition("the iterator has no data set. Run its initializer first.");
    return iterator_->Next(environment);
  }

 private:
  // A pull may take any time, so it holds no Mutex, and those who wait mind their deadlines.
  class Turn {
   public:
    Turn(SharedIterator& owner, const Environment& environment) : owner_(owner) {
      std::unique_lock<std::mutex> lock(owner.mutex_);
      if (owner.user_ == std::this_thread::get_id())
        throw FailedPrecondition("the iterator is used by a function of its own data set");
      if (owner.user_ && owner.forks_of_user_ != ForkDepth())
        throw FailedPrecondition("the iterator was in use when the process forked");
      environment.Await(lock, owner.freed_, INFINITY, [&] { return !owner.user_; });
      owner.user_ = std::this_thread::get_id();
      owner.forks_of_user_ = ForkDepth();
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      const std::lock_guard lock(owner_.mutex_);
      owner_.user_.reset();
      owner_.freed_.notify_one();
    }

   private:
    SharedIterator& owner_;
  };

  void StartInTurn(DatasetPtr dataset) {
    Require(dataset->types() == types_, "the data set gives ({}), but the iterator is for ({})",
            Join(dataset->types()), Join(types_));
    iterator_ = Iterator(std::move(dataset));
  }

  const std::vector<DType> types_;
  Mutex mutex_;
  std::condition_variable freed_;
  std::optional<std::thread::id> user_;
  int forks_of_user_ = 0;
  std::optional<Iterator> iterator_;  // Only its user touches it.
};

SharedIterator& IteratorIn(const Call& call, int input = 0) {
  return call.input(input).object<SharedIterator>();
}

std::shared_ptr<SharedIterator> IteratorOfNode(const Call& call) {
  auto iterator = call.environment().resources->FindOrCreate<SharedIterator>(
      call.attrs().GetString("container"), SharedNameOf(call.instance()),
      [&] { return std::make_shared<SharedIterator>(call.attrs()); });
  Require(iterator->types() == call.attrs().GetTypes("output_types"),
          "its name is that of an iterator for ({})", Join(iterator->types()));
  return iterator;
}

Op DefineIteratorHandle(std::string_view signature, std::string_view attrs = "") {
  return Define(fmt::format("{} where {}{}", signature, attrs, kElementAttrs))
      .Stateful(Effect::kReads)
      .AllocatesOutputs()
      .Shape(ScalarShape);
}

Op DefineNamedIterator(const std::string& name) {
  return DefineIteratorHandle(name + "() -> (handle: resource)",
                              "shared_name: string; container: string; ")
      .Kernel([](Call& call) { SetHandle(call, IteratorOfNode(call)); });
}

Op DefineAnonymousIterator(std::string_view signature) {
  return DefineIteratorHandle(signature).Kernel(
      [](Call& call) { SetHandle(call, std::make_shared<SharedIterator>(call.attrs())); });
}

const Op kIterator = DefineNamedIterator("Iterator");
const Op kIteratorV2 = DefineNamedIterator("IteratorV2");
const Op kAnonymousIterator = DefineAnonymousIterator("AnonymousIterator() -> (handle: resource)");
const Op kAnonymousIteratorV2 =
    DefineAnonymousIterator("AnonymousIteratorV2() -> (handle: resource, deleter: variant)");
const Op kAnonymousIteratorV3 =
    DefineAnonymousIterator("AnonymousIteratorV3() -> (handle: resource)");

const Op kOneShotIterator =
    DefineIteratorHandle(
        "OneShotIterator() -> (handle: resource)",
        "dataset_factory: func; container: string = ''; shared_name: string = ''; ")
        .Stateful()
        .Expand(LowerFunctions)
        .Kernel([](Call& call) {
          const std::shared_ptr<SharedIterator> iterator = IteratorOfNode(call);
          iterator->StartOnce({call, "dataset_factory", {}}, call.environment());
          SetHandle(call, iterator);
        });

const Op kMakeIterator =
    Define("MakeIterator(dataset: variant, iterator: resource) -> ()")
        .Stateful()
        .MayBlock()
        .Kernel([](Call& call) {
          IteratorIn(call, 1).Start(DatasetIn(call.input(0)), call.environment());
        });

const Op kDeleteIterator =
    Define("DeleteIterator(handle: resource, deleter: variant) -> ()")
        .Stateful()
        .MayBlock()
        .Kernel([](Call& call) { IteratorIn(call).Stop(call.environment()); });

Op DefinePull(std::string_view name, std::string_view output) {
  return Define(fmt::format("{}(iterator: resource) -> ({}) where {}", name, output, kElementAttrs))
      .Stateful()
      .MayBlock()
      .AllocatesOutputs();
}

Op DefineGetNext(std::string_view name) {
  return DefinePull(name, "components: output_types").Shape(ElementShapes).Kernel([](Call& call) {
    MaybeElement element = IteratorIn(call).Next(call.environment());
    if (!element) throw OutOfRange("the data set is at its end");
    SetElement(call, std::move(*element));
  });
}

const Op kIteratorGetNext = DefineGetNext("IteratorGetNext");
const Op kIteratorGetNextSync = DefineGetNext("IteratorGetNextSync");

const Op kIteratorGetNextAsOptional =
    DefinePull("IteratorGetNextAsOptional", "optional: variant")
        .Shape(ScalarShape)
        .Kernel([](Call& call) {
          const auto optional = std::make_shared<Optional>();
          if (MaybeElement element = IteratorIn(call).Next(call.environment())) {
            RequireTypes("the element", *element, call.attrs().GetTypes("output_types"));
            optional->components = std::move(*element);
          }
          call.SetOutput(0, Tensor::OfObject(DType::kVariant, optional));
        });

// The iterators of a session that have been given a string, by which a feed can choose among them.
class IteratorNames final : public Resource {
 public:
  static constexpr std::string_view kKind = "list of iterators";

  static std::shared_ptr<IteratorNames> Of(const Call& call) {
    // No container that a model may name starts with an underscore.
    return call.environment().resources->FindOrCreate<IteratorNames>(
        "_iterators", "names", [] { return std::make_shared<IteratorNames>(); });
  }

  std::string NameOf(const ObjectPtr& iterator) {
    const std::lock_guard lock(mutex_);
    std::erase_if(named_, [](const auto& entry) { return entry.second.expired(); });
    for (const auto& [name, known] : named_) {
      if (!known.owner_before(iterator) && !iterator.owner_before(known)) return name;
    }
    return named_.emplace(fmt::format("iterator {}", count_++), iterator).first->first;
  }

  ObjectPtr Find(std::string_view name) {
    const std::lock_guard lock(mutex_);
    const auto found = named_.find(name);
    ObjectPtr iterator = found == named_.end() ? nullptr : found->second.lock();
    Require(iterator != nullptr, "the string is no handle of an iterator in this session");
    return iterator;
  }

  std::string Describe() const override { return std::string(kKind); }

 private:
  Mutex mutex_;
  std::map<std::string, std::weak_ptr<Object>, std::less<>> named_;
  int64_t count_ = 0;
};

const Op kIteratorToStringHandle =
    Define("IteratorToStringHandle(resource_handle: resource) -> (string_handle: string)")
        .Stateful(Effect::kReads)
        .Shape(ScalarShape)
        .Kernel([](Call& call) {
          IteratorIn(call);
          call.output(0).scalar<String>() =
              IteratorNames::Of(call)->NameOf(call.input(0).scalar<ObjectPtr>());
        });

Op DefineFromString(const std::string& name) {
  return Define(name +
                "(string_handle: string) -> (resource_handle: resource) where "
                "output_types: list(type) >= 0 = []; output_shapes: list(shape) >= 0 = []")
      .Stateful(Effect::kReads)
      .AllocatesOutputs()
      .Shape(ScalarShape)
      .Kernel([](Call& call) {
        SetHandle(call, IteratorNames::Of(call)->Find(call.input(0).scalar<String>()));
        const std::vector<DType>& wanted = call.attrs().GetTypes("output_types");
        const std::vector<DType>& types = call.output(0).object<SharedIterator>().types();
        Require(wanted.empty() || wanted == types, "the iterator is for ({}), not ({})",
                Join(types), Join(wanted));
      });
}

const Op kIteratorFromStringHandle = DefineFromString("IteratorFromStringHandle");
const Op kIteratorFromStringHandleV2 = DefineFromString("IteratorFromStringHandleV2");

}  // namespace
}  // namespace ab::dataset
