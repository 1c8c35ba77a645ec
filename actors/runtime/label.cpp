#include "actors/runtime/label.hpp"

#include <algorithm>
#include <array>
#include <boost/core/demangle.hpp>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>

namespace troupe::runtime {
namespace {

// Labels come from the source code alone, which has a small part of this many.
constexpr std::size_t most_labels = 2048;

// Reading takes no lock: whoever has a label got it after its text was set.
constinit std::array<std::string_view, most_labels> texts;

label intern(std::string text) {
  static std::mutex mutex;
  // Never destroyed, as actors may still run while the program exits.
  static auto& known = *new std::map<std::string, label>;
  const std::lock_guard lock(mutex);
  const auto [entry, added] = known.try_emplace(std::move(text), label(known.size() + 1));
  if (added) texts.at(known.size()) = entry->first;
  return entry->second;
}

}  // namespace

label label_for(const char* text) {
  if (text == nullptr) return label::none;
  thread_local std::unordered_map<const char*, label> seen;
  auto& found = seen[text];
  if (found == label::none) found = intern(text);
  return found;
}

label label_for(const std::type_info& type) {
  auto name = boost::core::demangle(type.name());
  name.erase(std::min(name.find('<'), name.size()));
  name.erase(0, name.rfind(':') + 1);
  std::ranges::replace(name, '_', ' ');
  return intern(std::move(name));
}

std::string_view text_of(label named) { return texts.at(static_cast<std::size_t>(named)); }

}  // namespace troupe::runtime
