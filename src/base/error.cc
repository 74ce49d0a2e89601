#include "base/error.h"

#include <cerrno>
#include <new>
#include <stdexcept>

namespace ab {

Error Error::Within(std::string_view where) const {
  return {code_, fmt::format("{}: {}", where, message_)};
}

Error CurrentError() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    // Short enough for std::string's inline storage, so reporting it allocates nothing.
    return {Code::kResourceExhausted, "out of memory"};
  } catch (const std::length_error&) {
    return {Code::kResourceExhausted, "out of memory"};
  } catch (const std::exception& error) {
    return {Code::kInternal, error.what()};
  } catch (...) {
    return {Code::kUnknown, "an exception of an unknown type was thrown"};
  }
}

Code CodeOfErrno(int number) {
  switch (number) {
    case 0:
      return Code::kOk;
    case EINVAL:
    case ENAMETOOLONG:
    case E2BIG:
    case EDOM:
    case EFAULT:
    case EILSEQ:
    case ESPIPE:
      return Code::kInvalidArgument;
    case ETIMEDOUT:
      return Code::kDeadlineExceeded;
    case ENOENT:
    case ENODEV:
    case ENXIO:
    case ESRCH:
      return Code::kNotFound;
    case EEXIST:
    case EALREADY:
      return Code::kAlreadyExists;
    case EPERM:
    case EACCES:
    case EROFS:
      return Code::kPermissionDenied;
    case ENOTEMPTY:
    case EISDIR:
    case ENOTDIR:
    case EBADF:
    case EBUSY:
    case EPIPE:
    case ETXTBSY:
      return Code::kFailedPrecondition;
    case ENOSPC:
    case EFBIG:
#ifdef EDQUOT
    case EDQUOT:
#endif
    case EMFILE:
    case ENFILE:
    case EMLINK:
    case ENOMEM:
      return Code::kResourceExhausted;
    case EOVERFLOW:
    case ERANGE:
      return Code::kOutOfRange;
    case ENOSYS:
    case ENOTSUP:
    case EXDEV:
      return Code::kUnimplemented;
    case EAGAIN:
    case EINTR:
    case ECONNREFUSED:
    case ECONNRESET:
      return Code::kUnavailable;
    case EDEADLK:
#ifdef ESTALE
    case ESTALE:
#endif
      return Code::kAborted;
    case ECANCELED:
      return Code::kCancelled;
    default:
      return Code::kUnknown;
  }
}

namespace detail {

Error MakeError(Code code, fmt::string_view format, fmt::format_args args) {
  return {code, fmt::vformat(format, args)};
}

void ThrowInvalid(fmt::string_view format, fmt::format_args args) {
  throw MakeError(Code::kInvalidArgument, format, args);
}

}  // namespace detail
}  // namespace ab
