#include "spec/template/functions/remote.hpp"

#include <algorithm>

#include "spec/text/words.hpp"

namespace troupe::templating {

value optional(arguments given, const dependency& needed, const value& otherwise) {
  spend(16);
  const auto found = given.around().read(needed);
  return found && !found->is_none() ? *found : otherwise;
}

value required(arguments given, const dependency& needed, const value& otherwise) {
  spend(16);
  const auto found = given.around().read(needed);
  if (found && found->is_none()) given.around().lack(needed);
  return found && !found->is_none() ? *found : otherwise;
}

value required_items(arguments given, const dependency& needed, value items) {
  if (!items.is_true() && given.around().read(needed)) given.around().lack(needed);
  return items;
}

std::string take_suffix(std::string& text, char mark) {
  const auto at = text.rfind(mark);
  if (at == text.npos) return "";
  std::string suffix = text.substr(at + 1);
  text.erase(at);
  return suffix;
}

std::string take_tag(std::string& text) {
  if (text.find('.') == text.npos) return "";
  std::string name = take_suffix(text, '.');
  return std::exchange(text, std::move(name));
}

std::string without_slashes(const std::string& path) {
  std::string inner(spec::trim(path));
  inner.erase(inner.find_last_not_of('/') + 1);
  return inner.erase(0, inner.find_first_not_of('/'));
}

void add_parameters(std::string_view text, dependency& into) {
  for (const std::string_view pair : spec::split(text, "&")) {
    const auto equals = std::min(pair.find('='), pair.size());
    into.query[std::string(pair.substr(0, equals))] =
        pair.substr(std::min(equals + 1, pair.size()));
  }
}

value text_in(const value& part) { return part.is_none() ? "" : part.string(); }
value number_in(const value& part) { return loose_integer(part); }

value sorted_texts(const value& part) {
  value::list texts = part.items();
  std::ranges::sort(texts, {}, &value::string);
  return texts;
}

value text_map(const value& part) { return {part.entries(), ""}; }

value shaped_list(const value& items, value (*shape)(const value&),
                  std::initializer_list<std::string_view> sort_by) {
  value::list shaped;
  for (const value& item : items.items()) shaped.push_back(shape(item));
  std::ranges::stable_sort(shaped, [&](const value& one, const value& other) {
    const auto* const differing = std::ranges::find_if(
        sort_by, [&](auto field) { return one[field].string() != other[field].string(); });
    return differing != sort_by.end() && one[*differing].string() < other[*differing].string();
  });
  return shaped;
}

}  // namespace troupe::templating
