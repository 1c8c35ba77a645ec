#include "spec/template/env_file.hpp"

#include <algorithm>

#include "spec/template/formats.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::templating {
namespace {

// Each takes its quoted part from the start of `rest`.
std::string take_single_quoted(std::string_view& rest) {
  const auto end = rest.find('\'', 1);
  if (end == rest.npos) reject("a single quote is not closed");
  return std::string(std::exchange(rest, rest.substr(end + 1)).substr(1, end - 1));
}

std::string take_double_quoted(std::string_view& rest) {
  std::string json(1, '"');
  std::size_t end = 1;
  for (bool is_escaped = false; end < rest.size() && (is_escaped || rest[end] != '"'); ++end) {
    is_escaped = !is_escaped && rest[end] == '\\';
    json += rest[end] == '\t' ? "\\t" : rest.substr(end, 1);
  }
  if (end == rest.size()) reject("a double quote is not closed");
  rest.remove_prefix(end + 1);
  try {
    return from_json(json + '"', json_as::any).string();
  } catch (const problem&) {
    reject("the text in double quotes is not a JSON string");
  }
}

std::string value_in(std::string_view rest) {
  std::string text;
  std::size_t kept = 0;  // Spaces at the end count only within quotes.
  while (!rest.empty() && rest.front() != '#') {
    const char letter = rest.front();
    if (letter == '"' || letter == '\'') {
      text += letter == '"' ? take_double_quoted(rest) : take_single_quoted(rest);
    } else {
      text += letter;
      rest.remove_prefix(1);
    }
    if (letter != ' ' && letter != '\t') kept = text.size();
  }
  if (text.find('\0') != text.npos) reject("an environment cannot hold a zero byte");
  return text.substr(0, kept);
}

std::string name_in(std::string_view written) {
  if (written.starts_with("export ")) written = spec::trim(written.substr(written.find(' ')));
  if (!spec::is_name_with("_.-/", written)) {
    reject(R"(a name is made of letters, digits, "_", ".", "-" and "/")");
  }
  return std::string(written);
}

}  // namespace

result<std::map<std::string, std::string>> parse_env_file(std::string_view text) {
  text = spec::without_bom(text);
  std::map<std::string, std::string> entries;
  std::size_t number = 0;
  try {
    while (!text.empty()) {
      ++number;
      const std::size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
      const auto line = spec::trim(std::exchange(text, text.substr(length)).substr(0, length));
      if (line.empty() || line.starts_with('#')) continue;
      const auto equals = line.find('=');
      if (equals == line.npos) reject(R"(there is no "=")");
      const std::string name = name_in(spec::trim(line.substr(0, equals)));
      entries[name] = value_in(spec::trim(line.substr(equals + 1)));
    }
  } catch (const problem& found) {
    return fail(fault::invalid,
                "on line {} of what was rendered, {}: write NAME=VALUE, and pass a value that may "
                "hold quotes or line breaks through toJSON",
                number, found.what());
  }
  return entries;
}

}  // namespace troupe::templating
