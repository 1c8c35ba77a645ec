#pragma once

#include <cerrno>
#include <string_view>
#include <system_error>

#include "state/base/result.hpp"

namespace troupe::drivers {

inline fault fault_of(int number) {
  switch (number) {
    case ENOENT:
    case ENOTDIR:
      return fault::not_found;
    case EACCES:
    case EPERM:
    case EXDEV:
    case ELOOP:
      return fault::forbidden;
    case EAGAIN:
    case ENOMEM:
    case EMFILE:
    case ENFILE:
    case ENOSPC:
    case ETXTBSY:
      return fault::unavailable;
    case EISDIR:
    case ENAMETOOLONG:
    case E2BIG:
      return fault::invalid;
    default:
      return fault::internal;
  }
}

// Such as `cannot open "local/x": No such file or directory`.
inline tl::unexpected<error> cannot(std::string_view action, std::string_view subject,
                                    int number = errno) {
  return fail(fault_of(number), "cannot {} \"{}\": {}", action, subject,
              std::generic_category().message(number));
}

}  // namespace troupe::drivers
