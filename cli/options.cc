#include "cli/options.h"

namespace anabranch::cli {
namespace {

// "0.5", "1/255", or three of either with commas between.
std::vector<float> ParseFactors(const std::string& option, const std::string& text) {
  std::vector<float> factors;
  for (const std::string& item : CLI::detail::split(text, ',')) {
    char* end = nullptr;
    double value = std::strtod(item.c_str(), &end);
    if (*end == '/') value /= std::strtod(end + 1, &end);
    if (item.empty() || *end != '\0' || !std::isfinite(value))
      throw CLI::ValidationError(option, "write it like 0.5, 1/255 or 0.4,0.5,0.6");
    factors.push_back(static_cast<float>(value));
  }
  if (factors.empty()) throw CLI::ValidationError(option, "it needs a number");
  return factors;
}

Delimiter ParseDelimiter(const std::string& text) {
  if (text == "none") return {Delimiter::kNone};
  if (text == "tab" || text == "\\t") return {'\t'};
  const bool is_padded = text.size() == 2 && text[1] == ' ';
  if ((text.size() != 1 && !is_padded) || text.find_first_of("\"\r\n") == 0)
    throw CLI::ValidationError("--delimiter", "give one character, tab or none");
  return {text[0], is_padded};
}

void AddTableOptions(CLI::App& command, InputArguments& input) {
  SourceOptions& reading = input.reading;
  AddChoice(command, "--header", reading.has_header, {{"yes", true}, {"no", false}},
            "Whether a CSV file has one. Default: as it seems");
  command
      .add_option_function<std::string>(
          "--delimiter", [&](const std::string& text) { reading.delimiter = ParseDelimiter(text); },
          "A character, tab or none. With a space after it, as in ', ', cells are trimmed")
      ->type_name("C");
  AddRepeated(command, "--column", input.columns, "INPUT=COLUMN,...",
              "The columns that feed an input, by name or as a pattern such as 'pixel*'");
  const auto add_fillers = [&](const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      const size_t equals = word.find('=');
      reading.missing.emplace_back(equals == std::string::npos ? "" : word.substr(0, equals),
                                   word.substr(equals + 1));
    }
  };
  command
      .add_option_function<std::vector<std::string>>("--missing", add_fillers,
                                                     "Fill empty cells, NA and null")
      ->type_name("[COLUMN=]VALUE")
      ->allow_extra_args(false);
}

void AddMediaOptions(CLI::App& command, SourceOptions& reading) {
  const auto add_factors = [&](const std::string& name, std::vector<float>& factors,
                               const std::string& help) {
    command
        .add_option_function<std::string>(
            name,
            [name, &factors, &reading](const std::string& text) {
              factors = ParseFactors(name, text);
              reading.is_normalization_given = true;
            },
            help)
        ->type_name("X[,X,X]");
  };
  add_factors("--mean", reading.mean, "Is taken from each pixel, of 0 to 255. Default: 0");
  add_factors("--scale", reading.scale, "Then multiplies it, as 1/255 does. Default: 1");
  AddCount(command, "--sample-rate", reading.sample_rate, 1'000'000,
           "Resample sounds to this many Hz");
}

}  // namespace

void AddInputs(CLI::App& command, InputArguments& input, const std::string& name) {
  using enum Format;
  AddRepeated(command, name, input.files, "[NAME=]FILE",
              "Arrays, CSV, JSON Lines, Parquet, text, TFRecord, images or sounds: a file, a "
              "folder, a pattern or -");
  AddChoice(command, "--input-format", input.reading.format,
            {{"csv", kTable},
             {"jsonl", kJson},
             {"text", kText},
             {"tfrecord", kTfRecord},
             {"parquet", kParquet}},
            "Default: as the file's start or its name shows");
  AddTableOptions(command, input);
  AddMediaOptions(command, input.reading);
  AddChoice(command, "--quantized", input.reading.are_real, {{"real", true}, {"stored", false}},
            "What the numbers for a quantized input are. Default: as they seem");
  AddChoice(command, "--on-error", input.reading.skips, {{"stop", false}, {"skip", true}},
            "With skip, bad rows and files are listed and left out, and the exit status is 3");
}

}  // namespace anabranch::cli
