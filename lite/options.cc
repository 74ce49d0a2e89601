#include "lite/options.h"

#include <algorithm>

#include "base/os/libraries.h"
#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

using namespace anabranch::lite;

namespace {

// Its address tells ours from other libraries' delegates.
TfLiteStatus PrepareXnnpack(TfLiteContext* /*context*/, TfLiteDelegate* /*delegate*/) {
  return kTfLiteOk;
}

struct XnnpackDelegate : TfLiteDelegate {
  int threads;
};

bool IsXnnpack(const TfLiteDelegate* delegate) {
  return delegate != nullptr && delegate->Prepare == PrepareXnnpack;
}

[[noreturn]] void RefuseDelegate(const std::string& name) {
  throw anabranch::Error(TF_UNIMPLEMENTED,
                         name +
                             " is not supported: Anabranch runs the whole model itself. Leave the "
                             "delegate out. For a GPU, set ANABRANCH_PJRT_PLUGIN.");
}

}  // namespace

void anabranch::lite::CheckDelegate(const TfLiteDelegate* delegate) {
  if (delegate == nullptr) Refuse("the delegate is null");
  if (IsXnnpack(delegate)) return;
  // A delegate has no name, but the library that holds its code has.
  const std::string home = os::LibraryHolding(reinterpret_cast<void*>(delegate->Prepare));
  RefuseDelegate(home.empty() ? "a delegate other than XNNPACK" : "the delegate of '" + home + "'");
}

void TfLiteInterpreterOptions::Check() const {
  if (replaced_builtin) {
    throw anabranch::Error(
        TF_UNIMPLEMENTED, "a program's own kernel for the builtin operator " +
                              std::to_string(*replaced_builtin) +
                              " is not supported. Leave TfLiteInterpreterOptionsAddBuiltinOp out.");
  }
  const auto check = [&] {
    if (uses_nnapi) RefuseDelegate("the NNAPI delegate");
    std::ranges::for_each(delegates, CheckDelegate);
  };
  if (may_fall_back) {
    reporter.Guard(check);
  } else {
    check();
  }
}

int TfLiteInterpreterOptions::Threads() const {
  int most = std::max(threads, 1);
  for (const TfLiteDelegate* delegate : delegates) {
    if (IsXnnpack(delegate))
      most = std::max(most, static_cast<const XnnpackDelegate*>(delegate)->threads);
  }
  return most;
}

TfLiteInterpreterOptions* TfLiteInterpreterOptionsCreate() {
  return new (std::nothrow) TfLiteInterpreterOptions;
}

TfLiteInterpreterOptions* TfLiteInterpreterOptionsCopy(const TfLiteInterpreterOptions* options) {
  return options->reporter.Guard([&] { return new TfLiteInterpreterOptions(*options); });
}

void TfLiteInterpreterOptionsDelete(TfLiteInterpreterOptions* options) { delete options; }

void TfLiteInterpreterOptionsSetNumThreads(TfLiteInterpreterOptions* options, int32_t threads) {
  options->threads = threads;
}

void TfLiteInterpreterOptionsAddDelegate(TfLiteInterpreterOptions* options,
                                         TfLiteOpaqueDelegate* delegate) {
  options->reporter.Guard([&] { options->delegates.push_back(delegate); });
}

void TfLiteInterpreterOptionsSetErrorReporter(TfLiteInterpreterOptions* options,
                                              void (*reporter)(void*, const char*, va_list),
                                              void* user_data) {
  options->reporter = {reporter, user_data};
}

TfLiteStatus TfLiteInterpreterOptionsEnableCancellation(TfLiteInterpreterOptions* options,
                                                        bool enable) {
  options->may_cancel = enable;
  return kTfLiteOk;
}

void TfLiteInterpreterOptionsAddCustomOp(TfLiteInterpreterOptions* /*options*/,
                                         const char* /*name*/,
                                         const TfLiteRegistration* /*registration*/,
                                         int32_t /*least_version*/, int32_t /*greatest_version*/) {}

void TfLiteInterpreterOptionsAddBuiltinOp(TfLiteInterpreterOptions* options,
                                          TfLiteBuiltinOperator op,
                                          const TfLiteRegistration* /*registration*/,
                                          int32_t /*least_version*/, int32_t /*greatest_version*/) {
  options->replaced_builtin = op;
}

void TfLiteInterpreterOptionsSetUseNNAPI(TfLiteInterpreterOptions* options, bool enable) {
  options->uses_nnapi = enable;
}

void TfLiteInterpreterOptionsSetEnableDelegateFallback(TfLiteInterpreterOptions* options,
                                                       bool enable) {
  options->may_fall_back = enable;
}

TfLiteXNNPackDelegateOptions TfLiteXNNPackDelegateOptionsDefault() {
  TfLiteXNNPackDelegateOptions options{};
  options.flags = TFLITE_XNNPACK_DELEGATE_FLAG_QS8 | TFLITE_XNNPACK_DELEGATE_FLAG_QU8;
  return options;
}

TfLiteDelegate* TfLiteXNNPackDelegateCreate(const TfLiteXNNPackDelegateOptions* options) {
  TfLiteDelegate delegate{};
  delegate.Prepare = PrepareXnnpack;
  return new (std::nothrow) XnnpackDelegate{delegate, options ? options->num_threads : 0};
}

void TfLiteXNNPackDelegateDelete(TfLiteDelegate* delegate) {
  delete static_cast<XnnpackDelegate*>(delegate);
}
