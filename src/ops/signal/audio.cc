// From WAV files to the features that speech models read.
#include <bit>
#include <cmath>
#include <numbers>

#include "base/memory.h"
#include "base/threads.h"
#include "format/media/wav.h"
#include "framework/op.h"
#include "ops/signal/fourier.h"

namespace ab {
namespace {

// A size that an attribute gives, or kUnknown if it is -1.
int64_t DesiredSize(const Attrs& attrs, std::string_view name) {
  const int64_t size = attrs.GetInt(name);
  Require(size >= -1, "'{}' must be a size or -1, not {}", name, size);
  return size;
}

// Cuts the audio or pads it: in time with silence, and in channels with the last one.
void CopyAudio(const Tensor& from, Tensor& to) {
  FillWithZeros(to);
  for (int64_t frame = 0; frame < std::min(from.dim(0), to.dim(0)); ++frame) {
    for (int64_t channel = 0; channel < to.dim(1); ++channel) {
      to.data<float>()[frame * to.dim(1) + channel] =
          from.data<float>()[frame * from.dim(1) + std::min(channel, from.dim(1) - 1)];
    }
  }
}

const Op kDecodeWav = Define(
                          "DecodeWav(contents: string) -> (audio: float, sample_rate: int32) where "
                          "desired_channels: int = -1; desired_samples: int = -1")
                          .Shape([](Inference& c) {
                            c.shape(0, 0);
                            c.SetShape(0, {DesiredSize(c.attrs(), "desired_samples"),
                                           DesiredSize(c.attrs(), "desired_channels")});
                            c.SetShape(1, {});
                          })
                          .AllocatesOutputs()
                          .Prepare([](const Site& site) -> Kernel {
                            return [desired = site.output_shape(0)](Call& call) {
                              const Audio audio = DecodeWav(call.input(0).scalar<String>());
                              Shape shape = desired;
                              for (const int axis : {0, 1}) {
                                if (shape[axis] == kUnknown) shape[axis] = audio.samples.dim(axis);
                              }
                              if (shape == audio.samples.shape()) {
                                call.SetOutput(0, audio.samples);
                              } else {
                                CopyAudio(audio.samples, call.Allocate(0, shape));
                              }
                              call.SetOutput(1, Tensor::Scalar(audio.sample_rate));
                            };
                          });

const Op kEncodeWav = Define("EncodeWav(audio: float, sample_rate: int32) -> (contents: string)")
                          .Shape([](Inference& c) {
                            c.shape(0, 2);
                            c.shape(1, 0);
                            c.SetShape(0, {});
                          })
                          .Kernel([](Call& call) {
                            call.output(0).scalar<String>() =
                                EncodeWav({call.input(0), call.input(1).scalar<int32_t>()});
                          });

int64_t FftLength(int64_t window_size) { return std::bit_ceil(static_cast<uint64_t>(window_size)); }

// It computes in double, as Mfcc does, because logarithms magnify the errors of the quiet bins.
class Spectrogram {
 public:
  explicit Spectrogram(const Site& site)
      : window_(site.attrs().GetInt("window_size")),
        stride_(site.attrs().GetInt("stride")),
        squared_(site.attrs().GetBool("magnitude_squared")),
        length_(FftLength(std::ssize(window_))),
        fft_(length_) {
    const double step = 2 * std::numbers::pi / static_cast<double>(window_.size());
    for (size_t i = 0; i < window_.size(); ++i) window_[i] = 0.5 - 0.5 * std::cos(step * i);
  }

  void operator()(Call& call) const {
    // Enough frames to fill the transform's vectors, and few enough to stay in the cache.
    constexpr int64_t kTogether = 4;
    const Tensor& audio = call.input(0);
    Tensor& out = call.output(0);
    const int64_t rows = out.dim(0) * out.dim(1);
    ParallelFor(
        CeilDiv(rows, kTogether), 20 * kTogether * length_, [&](int64_t begin, int64_t end) {
          const Scratch<double> frames(kTogether * length_);
          const Scratch<Complex128> spectra(kTogether * fft_.bins());
          std::ranges::fill(frames.span(), 0);
          for (int64_t first = begin * kTogether; first < end * kTogether; first += kTogether) {
            const int64_t count = std::min(kTogether, rows - first);
            for (int64_t i = 0; i < count; ++i) {
              ReadFrame(audio, (first + i) / out.dim(1), (first + i) % out.dim(1),
                        &frames[i * length_]);
            }
            fft_.Forward(frames.data(), length_, spectra.data(), count);
            float* magnitudes = out.data<float>() + first * fft_.bins();
            for (int64_t i = 0; i < count * fft_.bins(); ++i) magnitudes[i] = Magnitude(spectra[i]);
          }
        });
  }

 private:
  void ReadFrame(const Tensor& audio, int64_t channel, int64_t frame, double* out) const {
    const int64_t channels = audio.dim(1);
    const float* samples = audio.data<float>() + frame * stride_ * channels + channel;
    for (size_t i = 0; i < window_.size(); ++i) out[i] = samples[i * channels] * window_[i];
  }

  float Magnitude(Complex128 z) const {
    const auto power = static_cast<float>(z.real() * z.real() + z.imag() * z.imag());
    return squared_ ? power : std::sqrt(power);
  }

  std::vector<double> window_;  // Hann's, periodic.
  int64_t stride_;
  bool squared_;
  int64_t length_;
  RealFft<double> fft_;
};

const Op kAudioSpectrogram =
    Define(
        "AudioSpectrogram(input: float) -> (spectrogram: float) where window_size: int; "
        "stride: int; magnitude_squared: bool = false")
        .Shape([](Inference& c) {
          const Shape audio = c.shape(0, 2);
          const int64_t window = c.attrs().GetInt("window_size");
          const int64_t stride = c.attrs().GetInt("stride");
          Require(window >= 2 && window <= INT32_MAX, "'window_size' cannot be {}", window);
          Require(stride > 0, "'stride' must be positive, not {}", stride);
          const int64_t frames = audio[0] < window ? 0 : (audio[0] - window) / stride + 1;
          c.SetShape(
              0, {audio[1], audio[0] == kUnknown ? kUnknown : frames, FftLength(window) / 2 + 1});
        })
        .Prepare([](const Site& site) -> Kernel { return Spectrogram(site); });

double Mel(double hertz) { return 1127 * std::log1p(hertz / 700); }

// Overlapping triangular filters, evenly spaced in mel.
class MelFilters {
 public:
  MelFilters(const Site& site, int64_t bins) {
    const double lowest = site.attrs().GetFloat("lower_frequency_limit");
    const double highest = site.attrs().GetFloat("upper_frequency_limit");
    const int64_t count = site.attrs().GetInt("filterbank_channel_count");
    const int64_t rate = site.Int(1);
    Require(bins >= 2, "the spectrogram needs at least 2 bins, but is {}", site.shape(0));
    Require(rate > 0, "'sample_rate' must be positive, not {}", rate);
    Require(lowest >= 0 && lowest < highest,
            "the frequency limits, {} and {}, must rise from 0 or more", lowest, highest);
    const double bin_width = 0.5 * rate / (bins - 1);
    Require(highest / bin_width < bins,
            "'upper_frequency_limit' ({}) must not exceed half the sample rate ({})", highest,
            rate);
    const double spacing = (Mel(highest) - Mel(lowest)) / (count + 1);
    first_bin_ = static_cast<int64_t>(1.5 + lowest / bin_width);
    for (int64_t bin = first_bin_; bin <= static_cast<int64_t>(highest / bin_width); ++bin) {
      const double position = (Mel(bin * bin_width) - Mel(lowest)) / spacing;
      const int64_t below = std::min(static_cast<int64_t>(position), count);
      slopes_.push_back({below, position - below});
    }
  }

  // Filter i's energy goes to energies[i + 1]; the two ends take what falls outside every filter.
  void Apply(const float* powers, std::span<double> energies) const {
    std::ranges::fill(energies, 0);
    for (size_t i = 0; i < slopes_.size(); ++i) {
      const double magnitude = std::sqrt(static_cast<double>(powers[first_bin_ + i]));
      energies[slopes_[i].below] += magnitude * (1 - slopes_[i].fraction);
      energies[slopes_[i].below + 1] += magnitude * slopes_[i].fraction;
    }
  }

 private:
  // A bin lies between the peaks of two filters.
  struct Slope {
    int64_t below;
    double fraction;
  };

  int64_t first_bin_;
  std::vector<Slope> slopes_;
};

// The first rows of the matrix of the type-II discrete cosine transform.
std::vector<double> CosineRows(int64_t rows, int64_t length) {
  std::vector<double> matrix(rows * length);
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < length; ++j) {
      matrix[i * length + j] =
          std::sqrt(2.0 / length) * std::cos(std::numbers::pi / length * i * (j + 0.5));
    }
  }
  return matrix;
}

Kernel PrepareMfcc(const Site& site) {
  constexpr double kQuietest = 1e-12;  // Keeps the logarithm of silence finite.
  const int64_t bins = site.shape(0)[2];
  const int64_t count = site.attrs().GetInt("filterbank_channel_count");
  const int64_t kept = site.output_shape(0)[2];
  return [=, filters = MelFilters(site, bins), cosines = CosineRows(kept, count)](Call& call) {
    const double cycles = 20 * bins + count * (kept + 40);
    ParallelFor(call.output(0).size() / kept, cycles, [&](int64_t begin, int64_t end) {
      const Scratch<double> energies(count + 2);
      for (int64_t frame = begin; frame < end; ++frame) {
        filters.Apply(call.input(0).data<float>() + frame * bins, energies.span());
        for (double& energy : energies.span()) energy = std::log(std::max(energy, kQuietest));
        for (int64_t i = 0; i < kept; ++i) {
          double sum = 0;
          for (int64_t j = 0; j < count; ++j) sum += cosines[i * count + j] * energies[j + 1];
          call.output(0).data<float>()[frame * kept + i] = static_cast<float>(sum);
        }
      }
    });
  };
}

const Op kMfcc =
    Define(
        "Mfcc(spectrogram: float, const sample_rate: int32) -> (output: float) where "
        "upper_frequency_limit: float = 4000; lower_frequency_limit: float = 20; "
        "filterbank_channel_count: int = 40; dct_coefficient_count: int = 13")
        .Shape([](Inference& c) {
          constexpr int64_t kMostFilters = 1 << 13;  // Bounds the table of cosines.
          const Shape spectrogram = c.shape(0, 3);
          c.shape(1, 0);
          const int64_t count = c.attrs().GetInt("filterbank_channel_count");
          const int64_t kept = c.attrs().GetInt("dct_coefficient_count");
          Require(count >= 1 && count <= kMostFilters,
                  "'filterbank_channel_count' must be from 1 to {}, not {}", kMostFilters, count);
          Require(kept >= 1 && kept <= count,
                  "'dct_coefficient_count' must be from 1 to {}, the number of filters, not {}",
                  count, kept);
          c.SetShape(0, {spectrogram[0], spectrogram[1], kept});
        })
        .Prepare(PrepareMfcc);

}  // namespace
}  // namespace ab
