// Protobuf's text format. It is turned into the binary one, so that each message has one reader.
// Fields that our schemas lack are dropped.
#pragma once

#include <string>
#include <string_view>

namespace ab {

// Whether a file that holds a graph or a model is in the text format.
bool LooksLikeText(std::string_view bytes);

// Each throws INVALID_ARGUMENT, with the line and the column.
std::string GraphDefTextToBinary(std::string_view text);
std::string ServerDefTextToBinary(std::string_view text);
std::string SavedModelTextToBinary(std::string_view text);
std::string ApiDefsTextToBinary(std::string_view text);
std::string AttrValueTextToBinary(std::string_view text);

// The other way, for people.
std::string GraphDefBinaryToText(std::string_view bytes);
std::string FunctionDefBinaryToText(std::string_view bytes);

}  // namespace ab
