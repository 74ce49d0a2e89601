#include "data/common/parquet_module.h"

#include <dlfcn.h>

#include <filesystem>

#include "data/common/text.h"

namespace anabranch::data {

const ParquetModule& LoadParquetModule() {
  Dl_info library{};
  dladdr(AB_Version(), &library);
  const auto path =
      std::filesystem::path(library.dli_fname).replace_filename("libanabranch_parquet.so");
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  const void* found = module == nullptr ? nullptr : dlsym(module, "anabranch_parquet_1");
  if (found == nullptr) {
    throw Error(
        TF_FAILED_PRECONDITION,
        fmt::format("Parquet needs the module 'parquet', which cannot be loaded: {}. Build it with "
                    "`make modules`, or use CSV or JSON Lines.",
                    dlerror()));
  }
  return *static_cast<const ParquetModule*>(found);
}

}  // namespace anabranch::data
