// Random ops whose result depends only on their inputs: a seed, or in V2 a key and a counter.
#include "framework/op.h"
#include "ops/random/distributions.h"

namespace ab {
namespace {

// The values of the input `alg`.
constexpr int32_t kPhilox = 1;
constexpr int32_t kAnyAlgorithm = 3;

void CheckSeed(const Site& site, int input) {
  Require(Compatible(site.shape(input, 1)[0], 2), "'seed' must have the shape [2], not {}",
          site.partial_shape(input));
}

// Users' seeds are small and alike, so they are scrambled first, under TensorFlow's fixed key.
Philox StreamOfSeed(const Tensor& seed) {
  const Philox::Block mixed =
      Dispatch<Union<Indices, Types<uint32_t, uint64_t>>>(seed.dtype(), [&]<class T> {
        const T* parts = seed.data<T>();
        return Philox{0x02461e293ec8f720, static_cast<uint64_t>(parts[0]),
                      static_cast<uint64_t>(parts[1])};
      }).block();
  return {JoinWords(mixed[0], mixed[1]), 0, JoinWords(mixed[2], mixed[3])};
}

// How the inputs after `shape` name a stream.
struct Source {
  const char* suffix_and_inputs;
  int num_inputs;
  void (*check)(const Site&);
  Philox (*stream)(const Call&);
};

constexpr Source kSeed = {"(const shape: T, seed: Tseed", 2,
                          [](const Site& site) { CheckSeed(site, 1); },
                          [](const Call& call) { return StreamOfSeed(call.input(1)); }};

constexpr Source kKeyAndCounter = {
    "V2(const shape: Tshape, key: uint64, counter: uint64, alg: int32", 4,
    [](const Site& site) {
      const Shape key = site.shape(1, 1);
      const Shape counter = site.shape(2, 1);
      site.shape(3, 0);
      Require(Compatible(key[0], 1) && (counter[0] == kUnknown || counter[0] >= 2),
              "'key' must have one element and 'counter' at least two, but they are {} and {}", key,
              counter);
    },
    [](const Call& call) {
      const int32_t algorithm = call.input(3).scalar<int32_t>();
      Require(algorithm == kPhilox || algorithm == kAnyAlgorithm,
              "'alg' is {}, but the only algorithm is Philox ({}, or {} for any)", algorithm,
              kPhilox, kAnyAlgorithm);
      const auto* counter = call.input(2).data<uint64_t>();
      return Philox{call.input(1).scalar<uint64_t>(), counter[0], counter[1]};
    }};

Op DefineFrom(const Source& source, const std::string& name, const std::string& bounds,
              const std::string& attrs) {
  return Define(name + source.suffix_and_inputs + bounds + ") -> (output: dtype) where " + attrs)
      .Shape([&source](Inference& c) {
        source.check(c);
        for (int i = source.num_inputs; i < c.num_inputs(); ++i) c.shape(i, 0);
        c.SetShape(0, c.ValueAsShape(0));
      });
}

Op DefineFilled(const Source& source, const std::string& name, const std::string& attrs,
                Distribution fill) {
  return DefineFrom(source, name, "", attrs).Kernel([&source, fill](Call& call) {
    fill(source.stream(call), call.output(0));
  });
}

Op DefineBetween(const Source& source, const std::string& attrs) {
  return DefineFrom(source, "StatelessRandomUniformInt", ", minval: dtype, maxval: dtype", attrs)
      .Kernel([&source](Call& call) {
        FillBetween(source.stream(call), call.input(source.num_inputs),
                    call.input(source.num_inputs + 1), call.output(0));
      });
}

constexpr char kFloatAttrs[] = "dtype: floating = float; T: index = int32; Tseed: index = int64";
constexpr char kFloatAttrsV2[] = "dtype: floating = float; Tshape: index = int32";

const Op kStatelessUniform =
    DefineFilled(kSeed, "StatelessRandomUniform", kFloatAttrs, FillUniform);
const Op kStatelessUniformV2 =
    DefineFilled(kKeyAndCounter, "StatelessRandomUniform", kFloatAttrsV2, FillUniform);

const Op kStatelessNormal = DefineFilled(kSeed, "StatelessRandomNormal", kFloatAttrs, FillNormal);
const Op kStatelessNormalV2 =
    DefineFilled(kKeyAndCounter, "StatelessRandomNormal", kFloatAttrsV2, FillNormal);

const Op kStatelessTruncatedNormal =
    DefineFilled(kSeed, "StatelessTruncatedNormal", kFloatAttrs, FillTruncatedNormal);
const Op kStatelessTruncatedNormalV2 =
    DefineFilled(kKeyAndCounter, "StatelessTruncatedNormal", kFloatAttrsV2, FillTruncatedNormal);

const Op kStatelessFullInt =
    DefineFilled(kSeed, "StatelessRandomUniformFullInt",
                 "dtype: {index, uint32, uint64} = uint64; T: index = int32; "
                 "Tseed: {index, uint32, uint64} = int64",
                 FillBits);
const Op kStatelessFullIntV2 =
    DefineFilled(kKeyAndCounter, "StatelessRandomUniformFullInt",
                 "dtype: {index, uint32, uint64} = uint64; Tshape: index = int32", FillBits);

const Op kStatelessInt = DefineBetween(kSeed, "dtype: index; T: index; Tseed: index = int64");
const Op kStatelessIntV2 =
    DefineBetween(kKeyAndCounter, "dtype: {index, uint32, uint64}; Tshape: index = int32");

const Op kStatelessMultinomial =
    Define(
        "StatelessMultinomial(logits: T, const num_samples: int32, seed: Tseed) -> "
        "(output: output_dtype) where T: real; Tseed: index = int64; output_dtype: index = int64")
        .Shape([](Inference& c) {
          CheckSeed(c, 2);
          CategoriesShape(c);
        })
        .ComputesInFloat()
        .Kernel([](Call& call) {
          FillCategories(StreamOfSeed(call.input(2)), call.input(0), call.output(0));
        });

Op DefineGetKeyCounter(const std::string& name, const std::string& more_outputs) {
  return Define(name + "(seed: Tseed) -> (key: uint64, counter: uint64" + more_outputs +
                ") where Tseed: index = int64")
      .Shape([](Inference& c) {
        CheckSeed(c, 0);
        c.SetShape(0, {1});
        c.SetShape(1, {2});
        if (c.num_outputs() > 2) c.SetShape(2, {});
      })
      .Kernel([](Call& call) {
        const Philox stream = StreamOfSeed(call.input(0));
        call.output(0).scalar<uint64_t>() = stream.key;
        call.output(1).data<uint64_t>()[0] = stream.counter_low;
        call.output(1).data<uint64_t>()[1] = stream.counter_high;
        if (call.num_outputs() > 2) call.output(2).scalar<int32_t>() = kPhilox;
      });
}

const Op kStatelessGetKeyCounter = DefineGetKeyCounter("StatelessRandomGetKeyCounter", "");
const Op kStatelessGetKeyCounterAlg =
    DefineGetKeyCounter("StatelessRandomGetKeyCounterAlg", ", alg: int32");

// TensorFlow calls it stateful because its answer depends on the device. Ours does not.
const Op kStatelessGetAlg =
    Define("StatelessRandomGetAlg() -> (alg: int32)")
        .Stateful(Effect::kNone)
        .Shape([](Inference& c) { c.SetConstant(0, Tensor::Scalar(kPhilox)); });

}  // namespace
}  // namespace ab
