#include "spec/template/functions/function.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::templating {
namespace {

using library = std::unordered_map<std::string_view, const function*>;

library gather(std::initializer_list<std::span<const function>> families, library known = {}) {
  for (const auto family : families) {
    for (const function& each : family) known[each.name] = &each;
  }
  return known;
}

const library& library_of(dialect spoken) {
  static const library address = gather({builtin_functions(), address_functions()});
  if (spoken == dialect::address) return address;
  static const library command =
      gather({builtin_functions(), text_functions(), pattern_functions(), number_functions(),
              list_functions(), map_functions(), encoding_functions(), time_functions()});
  static const library task =
      gather({task_functions(), consul_functions(), nomad_functions(), vault_functions()}, command);
  return spoken == dialect::task ? task : command;
}

}  // namespace

const function& find_function(std::string_view name, dialect spoken) {
  const library& known = library_of(spoken);
  if (const auto found = known.find(name); found != known.end()) return *found->second;
  // Sprig's `must` forms report errors, as nearly all of the plain ones do here.
  if (constexpr std::string_view must = "sprig_must"; name.starts_with(must)) {
    const std::string plain = fmt::format("sprig_{}{}", spec::to_lower(name.substr(must.size(), 1)),
                                          name.substr(std::min(must.size() + 1, name.size())));
    if (const auto found = known.find(plain); found != known.end()) return *found->second;
  }
  if (spec::is_one_of(name, "connect caLeaf caRoots")) {
    reject("the function {} is not supported: Troupe has no Consul Connect", name);
  }
  if (spec::is_one_of(name, "plugin writeToFile")) {
    reject("the function {} is not supported: it would act on the node as the agent's user", name);
  }
  std::vector<std::string_view> names;
  for (const auto& entry : known) names.push_back(entry.first);
  std::ranges::sort(names);
  name = name.substr(0, 80);
  reject("there is no function {:?}{}", name, spec::suggestion(name, names));
}

std::string arguments::text(std::size_t place) const { return all[place].text(); }

std::string arguments::text_or(std::size_t place, std::string_view otherwise) const {
  return place < size() ? text(place) : std::string(otherwise);
}

std::string arguments::name(std::size_t place) const {
  constexpr std::size_t longest = 4096;
  std::string given = text_or(place);
  if (given.size() > longest) reject("an argument is longer than the limit of {} bytes", longest);
  return given;
}

const value::list& arguments::items(std::size_t place) const {
  spend(all[place].items().size(), step_cost / 4);
  return all[place].items();
}

const value::map& arguments::entries(std::size_t place) const {
  spend(all[place].entries().size());
  return all[place].entries();
}

std::size_t position_of(std::string_view part, std::string_view text) {
  if (part.empty()) return 0;
  const void* found = memmem(text.data(), text.size(), part.data(), part.size());
  return found != nullptr ? static_cast<const char*>(found) - text.data() : text.npos;
}

}  // namespace troupe::templating
