#include "state/base/utf8.hpp"

#include <google/protobuf/stubs/common.h>

namespace troupe {
namespace {

// By Protobuf's own test, as that is the one that records must pass.
std::size_t valid_prefix(std::string_view text) {
  return google::protobuf::internal::UTF8SpnStructurallyValid({text.data(), text.size()});
}

}  // namespace

bool is_utf8(std::string_view text) { return valid_prefix(text) == text.size(); }

std::string mend_utf8(std::string_view text) {
  std::string mended;
  while (true) {
    const auto valid = valid_prefix(text);
    mended += text.substr(0, valid);
    if (valid == text.size()) return mended;
    mended += "\uFFFD";
    text.remove_prefix(valid + 1);
  }
}

}  // namespace troupe
