// The names of messages and states, as numbers small enough for every actor to keep a few.
#pragma once

#include <cstdint>
#include <string_view>
#include <typeinfo>
#include <variant>

namespace troupe::runtime {

enum class label : std::uint16_t { none };

// `text` must last as long as the program. Null is label::none, whose text is empty.
label label_for(const char* text);
// Such as "notice wanted" for node::notice_wanted.
label label_for(const std::type_info& type);
std::string_view text_of(label named);

// A message is named by its type, or by what it holds if it is a variant or has one as `action`.
// Its content never shows.
template <class Message>
label label_of(const Message& message) {
  if constexpr (requires { message.valueless_by_exception(); }) {
    return std::visit([](const auto& held) { return label_of(held); }, message);
  } else if constexpr (requires { message.action.valueless_by_exception(); }) {
    return label_of(message.action);
  } else {
    static const label own = label_for(typeid(Message));
    return own;
  }
}

}  // namespace troupe::runtime
