// tensorflow/c/tf_status.h
#include <new>
#include <system_error>

#include "capi/common/guard.h"

using namespace ab;
using namespace ab::capi;

void ab::capi::ReportCurrentError(TF_Status* status) noexcept {
  if (status == nullptr) return;
  *status = {};
  status->code = Code::kResourceExhausted;  // What stands if even the message cannot be allocated.
  try {
    const Error error = CurrentError();
    status->message = error.message();
    status->code = error.code();
  } catch (const std::bad_alloc&) {
    status->message = "out of memory";
  }
}

TF_Status* TF_NewStatus() { return new (std::nothrow) TF_Status; }

void TF_DeleteStatus(TF_Status* status) { delete status; }

TF_Code TF_GetCode(const TF_Status* status) { return static_cast<TF_Code>(status->code); }

const char* TF_Message(const TF_Status* status) { return status->message.c_str(); }

void TF_SetStatus(TF_Status* status, TF_Code code, const char* message) {
  Guard(nullptr, [&] { status->message = code == TF_OK ? "" : std::string(Text(message)); });
  status->code = static_cast<Code>(code);
  status->payloads.clear();
}

void TF_SetStatusFromIOError(TF_Status* status, int error_number, const char* context) {
  Guard(status, [&] {
    if (error_number == 0) return;
    throw Error(CodeOfErrno(error_number), std::generic_category().message(error_number))
        .Within(Text(context));
  });
}

void TF_SetPayload(TF_Status* status, const char* key, const char* value) {
  if (status->code == Code::kOk) return;
  Guard(nullptr, [&] { status->payloads[std::string(Text(key))] = Text(value); });
}

void TF_ForEachPayload(const TF_Status* status, TF_PayloadVisitor visitor, void* capture) {
  for (const auto& [key, value] : status->payloads) visitor(key.c_str(), value.c_str(), capture);
}
