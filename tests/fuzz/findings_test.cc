#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "fuzz/targets.h"

namespace fuzz {
namespace {

// Each line of a target's file is an input that once broke it, in hexadecimal.
TEST(Fuzz, WhatWasFoundStaysFixed) {
  int count = 0;
  for (const auto& file : std::filesystem::directory_iterator("tests/fuzz/findings")) {
    std::ifstream lines(file.path());
    for (std::string line; std::getline(lines, line); ++count) {
      std::string bytes;
      for (size_t i = 0; i < line.size(); i += 2)
        bytes += static_cast<char>(std::stoi(line.substr(i, 2), nullptr, 16));
      EXPECT_NO_THROW(fuzz::Run(Targets().at(file.path().stem()), bytes)) << line;
    }
  }
  EXPECT_GT(count, 0);
}

// run.py writes them, into a folder for each target.
TEST(Fuzz, EverySeedRuns) {
  const char* seeds = std::getenv("FUZZ_SEEDS");
  if (seeds == nullptr) GTEST_SKIP() << "the test fuzz_seeds runs this";
  for (const auto& [name, target] : Targets()) {
    int count = 0;
    for (const auto& seed : std::filesystem::directory_iterator(seeds + ("/" + name))) {
      std::ifstream file(seed.path(), std::ios::binary);
      EXPECT_NO_THROW(fuzz::Run(target, std::string(std::istreambuf_iterator<char>(file), {})))
          << seed;
      ++count;
    }
    EXPECT_GT(count, 0) << name;
  }
}

TEST(Fuzz, EveryOpSurvivesRandomCalls) {
  std::mt19937 random(1);
  std::string bytes(200, '\0');
  for (int i = 0; i < 30'000; ++i) {
    for (char& byte : bytes) byte = static_cast<char>(random());
    EXPECT_NO_THROW(fuzz::Run(AnyOp, bytes)) << i;
  }
}

}  // namespace
}  // namespace fuzz
