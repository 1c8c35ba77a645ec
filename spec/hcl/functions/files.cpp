// Paths, and the only functions that look at the machine.
#include <re2/re2.h>
#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "spec/hcl/functions/function.hpp"
#include "spec/text/file.hpp"
#include "spec/text/path.hpp"

namespace troupe::hcl {
namespace {

namespace fs = std::filesystem;

std::string with_home(const value& given) {
  std::string path = given.to_text();
  if (path != "~" && !path.starts_with("~/")) return path;
  const char* home = secure_getenv("HOME");
  if (home == nullptr) reject({}, "HOME is not set");
  return home + path.substr(1);
}

std::string contents(const value& given) {
  result<std::string> text = spec::read_file(with_home(given));
  if (!text) reject({}, "{}", text.error().message);
  return std::move(*text);
}

value absolute_path(arguments given) {
  std::error_code failure;
  const fs::path path = fs::current_path(failure) / given[0].to_text();
  if (failure) reject({}, "{}", failure.message());
  return checked_text(spec::clean_path(path));
}

value file_exists(arguments given) {
  std::error_code ignored;
  const fs::file_status status = fs::status(with_home(given[0]), ignored);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    reject({}, "{:?} is not a regular file", given[0].to_text());
  }
  return value(fs::exists(status));
}

// Knows *, **, ?, [abc] and {a,b}.
std::string glob_to_regex(std::string_view glob) {
  constexpr auto wildcards = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"**/", "(?:.*/)?"}, {"**", ".*"}, {"*", "[^/]*"}, {"?", "[^/]"}, {"{", "(?:"}, {"}", ")"}});
  std::string regex;
  int braces = 0;
  while (!glob.empty()) {
    const auto* wildcard = std::ranges::find_if(
        wildcards, [&](const auto& each) { return glob.starts_with(each.first); });
    std::size_t length = 1;
    braces += static_cast<int>(glob.front() == '{') - static_cast<int>(glob.front() == '}');
    if (wildcard != wildcards.end()) {
      regex += wildcard->second;
      length = wildcard->first.size();
    } else if (glob.front() == '[') {
      length = std::min(glob.find(']'), glob.size() - 1) + 1;
      regex += glob.substr(0, length);
    } else {
      regex +=
          glob.front() == ',' && braces > 0 ? "|" : RE2::QuoteMeta(std::string(1, glob.front()));
    }
    glob.remove_prefix(length);
  }
  return regex;
}

value file_set(arguments given) {
  constexpr std::size_t most_entries = 1'000'000;
  const fs::path root = given[0].to_text();
  const std::string glob = spec::clean_path(given[1].to_text());
  const RE2 pattern(glob_to_regex(glob), RE2::Quiet);
  if (!pattern.ok()) given[1].reject_as("a pattern such as **/*.conf");
  const std::string fixed = glob.substr(0, glob.rfind('/', glob.find_first_of("*?[{")) + 1);
  const bool any_depth = glob.find("**") != std::string::npos;
  const auto depth = std::ranges::count(glob.substr(fixed.size()), '/');

  const fs::path start = fs::path(spec::clean_path(root / fixed)) / "";
  value::list names;
  std::size_t visited = 0;
  std::error_code failure;
  if (!fs::is_directory(start, failure)) return value::set_of({});
  for (fs::recursive_directory_iterator entry(start, failure); !failure && entry != fs::end(entry);
       entry.increment(failure)) {
    if (++visited > most_entries) reject({}, "the folder holds more than {} files", most_entries);
    if (!any_depth && entry.depth() >= depth) entry.disable_recursion_pending();
    const std::string name = fixed + entry->path().string().substr(start.string().size());
    std::error_code broken_link;
    if (RE2::FullMatch(name, pattern) && entry->is_regular_file(broken_link)) {
      names.push_back(checked_text(name));
    }
  }
  if (failure) reject({}, "cannot list {:?}: {}", start.string(), failure.message());
  return value::set_of(std::move(names));
}

constexpr function on_machine(std::string_view name, std::size_t count, value (*body)(arguments)) {
  return {.name = name,
          .least_arguments = count,
          .most_arguments = count,
          .body = body,
          .uses_machine = true,
          .extra_cost = 100 * step_cost};
}

constexpr auto table = std::to_array<function>({
    {"basename", 1, 1, [](arguments given) { return value(spec::base_name(given[0].to_text())); }},
    {"dirname", 1, 1,
     [](arguments given) {
       return value(spec::clean_path(fs::path(given[0].to_text()).parent_path()));
     }},
    on_machine("abspath", 1, absolute_path),
    on_machine("file", 1, [](arguments given) { return checked_text(contents(given[0])); }),
    on_machine("filebase64", 1, [](arguments given) { return base64_of(contents(given[0])); }),
    on_machine("fileexists", 1, file_exists),
    on_machine("fileset", 2, file_set),
    on_machine("pathexpand", 1, [](arguments given) { return checked_text(with_home(given[0])); }),
});

}  // namespace

std::span<const function> file_functions() { return table; }

}  // namespace troupe::hcl
