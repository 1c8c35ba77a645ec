// What the API's description says of each route, beyond what its flags, its rule and the schema do.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "net/gateway/routes.hpp"

namespace troupe::gateway::openapi {

// A type is a message's name or `string`, `boolean`, `integer` or `object`; or else `[TYPE]` for a
// list, `{TYPE}` for a map, `TYPE?` if it may be null, or `one|two` for one of these words.
//
// A body is a type, or `TYPE...` for a stream of them. Either may follow `MEDIA/TYPE=`, and bytes
// are a media type alone. Spaces separate the bodies that a route chooses from.
struct operation {
  std::string_view route;  // Its verbs, then its path with a parameter's name in braces for `*`.
  std::string_view summary;
  std::string_view reply;
  std::string_view parameters;  // Those that follow from the route's flags are added.
  std::string_view request;
  std::string_view statuses = "200";  // Those that are not errors in plain text.

  [[nodiscard]] std::string_view path() const { return route.substr(route.find('/')); }
  [[nodiscard]] bool describes(const gateway::route& real) const;
};

struct chapter {
  std::string_view title;
  std::span<const operation> operations;
};

std::span<const chapter> chapters();

struct parameter {
  // Its name, then perhaps a dot and a word that tells it from others of that name. A name that
  // begins with "X-" is a header's.
  std::string_view key;
  std::string_view type;
  std::string_view meaning;
  bool required = false;

  [[nodiscard]] std::string_view name() const { return key.substr(0, key.find('.')); }
};

std::span<const parameter> parameters();

// The keys that a word among an operation's parameters stands for: `list` is one for several.
std::string_view keys_for(std::string_view word);

}  // namespace troupe::gateway::openapi
