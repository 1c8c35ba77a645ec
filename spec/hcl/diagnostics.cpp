#include "spec/hcl/diagnostics.hpp"

#include <algorithm>

#include "spec/text/file.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::hcl {
namespace {

constexpr std::size_t max_shown = 50;
constexpr std::size_t max_reports = 1000;  // Repeats included, as a loop gives them.
constexpr std::size_t max_message_bytes = 1000;
constexpr std::size_t context_width = 80;

// Nothing that a terminal would act on.
std::string printable(std::u32string text) {
  const auto is_control = [](char32_t letter) {
    return (letter < U' ' && letter != U'\t') || (letter >= 0x7f && letter < 0xa0);
  };
  std::ranges::replace_if(text, is_control, U'\ufffd');
  return spec::to_utf8(text);
}

std::string render(span where, std::string_view message) {
  const std::string cause = printable(spec::to_code_points(message.substr(0, max_message_bytes)));
  if (where.file == nullptr) return fmt::format("error: {}", cause);

  const std::string_view text = where.file->text;
  const std::size_t start = text.substr(0, where.begin).rfind('\n') + 1;
  const std::size_t end = std::min(text.find('\n', where.begin), text.size());
  std::u32string before = spec::to_code_points(text.substr(start, where.begin - start));
  const std::size_t column = before.size() + 1;
  before.erase(0, before.size() - std::min(before.size(), context_width));
  const std::u32string after =
      spec::to_code_points(text.substr(where.begin, end - where.begin)).substr(0, context_width);

  std::string marker;
  for (const char32_t letter : before) marker += letter == U'\t' ? '\t' : ' ';
  const std::size_t marked = std::min(spec::to_code_points(where.text()).size(), after.size());
  marker.append(std::max<std::size_t>(marked, 1), '^');
  return fmt::format("{0}:{1}:{2}: error: {3}\n{1:>5} | {4}\n      | {5}",
                     printable(spec::to_code_points(where.file->name)), where.line(), column, cause,
                     printable(before + after), marker);
}

}  // namespace

std::size_t span::line() const {
  const std::string_view before = std::string_view(file->text).substr(0, begin);
  return static_cast<std::size_t>(std::ranges::count(before, '\n')) + 1;
}

const source& diagnostics::add_file(std::string_view name, std::string_view text) {
  if (text.size() > spec::max_file_bytes) {
    reject({}, "{:?} is larger than {} MiB", name, spec::max_file_bytes >> 20U);
  }
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    reject({}, "{:?} is saved as UTF-16: save it as UTF-8", name);
  }
  // A comment at its start would otherwise swallow the whole file.
  if (std::ranges::count(text, '\r') > 1 && text.find('\n') == std::string_view::npos) {
    reject({}, "{:?} ends its lines with CR alone: save it with LF or CRLF", name);
  }
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  source& file = files_.emplace_back();
  file.name = name;
  file.text = fmt::to_string(fmt::join(spec::split(text, "\r\n"), "\n"));
  if (const std::size_t at = spec::find_invalid_utf8(file.text); at != std::string_view::npos) {
    reject({&file, at, at + 1}, "this is not UTF-8: save the file as UTF-8");
  }
  return file;
}

void diagnostics::report(span where, std::string message) {
  const bool is_repeat = std::ranges::any_of(entries_, [&](const entry& seen) {
    return seen.where.file == where.file && seen.where.begin == where.begin &&
           seen.message == message;
  });
  if (!is_repeat && !message.empty()) entries_.push_back({where, std::move(message)});
  if (entries_.size() >= max_shown || ++reports_ >= max_reports) {
    throw problem({}, "too many errors: the rest was not read", true);
  }
}

void diagnostics::stop_if_failed() const {
  if (!entries_.empty()) throw problem({}, "", true);
}

result<> diagnostics::run(const std::function<void()>& reading) {
  try {
    reading();
  } catch (const problem& last) {
    if (*last.what() != '\0') entries_.push_back({last.where, last.what()});
  }
  if (entries_.empty()) return {};

  std::ranges::stable_sort(entries_, {}, [this](const entry& each) {
    const auto file = std::ranges::find(files_, each.where.file, [](auto& one) { return &one; });
    return std::pair(file - files_.begin(), each.where.begin);
  });
  std::vector<std::string> shown;
  shown.reserve(entries_.size());
  for (const entry& each : entries_) shown.push_back(render(each.where, each.message));
  return fail(fault::invalid, "{}", fmt::join(shown, "\n"));
}

}  // namespace troupe::hcl
