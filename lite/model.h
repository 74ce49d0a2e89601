#pragma once

#include <memory>
#include <string>

#include "lite/layout.h"

struct TfLiteModel {
  explicit TfLiteModel(std::string_view borrowed) : bytes(borrowed) {}
  explicit TfLiteModel(std::string contents) : own(std::move(contents)), bytes(own) {}

  const std::string own;
  const std::string_view bytes;
  const std::shared_ptr<const anabranch::lite::Layout> layout =
      std::make_shared<anabranch::lite::Layout>(bytes);
};
