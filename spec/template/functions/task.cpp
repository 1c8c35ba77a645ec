// What a template can learn of its own task and node.
#include <array>

#include "spec/template/functions/function.hpp"
#include "spec/template/functions/remote.hpp"

namespace troupe::templating {
namespace {

value variable(arguments given) {
  return given.around().variable(given.name(0)).value_or(given.text_or(1));
}

value required_variable(arguments given) {
  value found = variable(given);
  if (!found.is_true()) reject("{} is not set", given.text(0));
  return found;
}

value file(arguments given) {
  const std::string path = given.name(0);
  if (path.empty()) return "";
  return required(
      given,
      {.from = dependency::origin::file, .name = fmt::format("file({})", path), .path = path}, "");
}

value execute(arguments given) {
  return given.from->execute(given.text(0), given.size() > 1 ? given[1] : value());
}

value address(arguments given) {
  std::string source = "{{";
  for (const value& word : given.all) source.append(" ").append(word.text());
  spend(source.size() + 1024);
  const auto found = render_address("its argument", source + " }}", given.around().interfaces());
  if (!found) reject("{}", found.error().message);
  return *found;
}

constexpr auto table = std::to_array<function>({
    {"env", 1, 1, variable},
    {"envOrDefault", 2, 2, variable},
    {"executeTemplate", 1, 2, execute},
    {"file", 1, 1, file},
    {"mustEnv", 1, 1, required_variable},
    {"sockaddr", 1, many, address},
    {"sprig_env", 1, 1, variable},
});

}  // namespace

std::span<const function> task_functions() { return table; }

}  // namespace troupe::templating
