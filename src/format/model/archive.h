#pragma once

#include <memory>
#include <string>

namespace ab {

// Unpacks a .tar.gz into a new temporary folder, which is removed with the result. It makes only
// files and folders, and none outside. Throws DATA_LOSS if the archive is damaged or tries to.
std::shared_ptr<const std::string> UnpackArchive(const std::string& path);

}  // namespace ab
