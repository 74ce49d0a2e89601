// What a training leaves for people to read.
#pragma once

#include <anabranch/anabranch.h>

namespace anabranch::data {

void WriteHistory(const std::string& path, const std::vector<EpochResult>& history);
// As SVG.
void WriteLossCurve(const std::string& path, const std::vector<EpochResult>& history);
void WriteClassNames(const std::string& path, const std::vector<std::string>& names);

}  // namespace anabranch::data
