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
constexpr std::size_t context_bytes = 4 * context_width;

// Nothing that a terminal would act on.
std::string printable(std::u32string text) {
  const auto is_control = [](char32_t letter) {
    return (letter < U' ' && letter != U'\t' && letter != U'\n') ||
           (letter >= 0x7f && letter < 0xa0);
  };
  std::ranges::replace_if(text, is_control, U'\ufffd');
  return spec::to_utf8(text);
}

}  // namespace

std::string annotate(span where, std::string_view severity, std::string_view message) {
  const std::string cause = printable(spec::to_code_points(message.substr(0, max_message_bytes)));
  if (where.file == nullptr) return fmt::format("{}: {}", severity, cause);

  const std::string_view text = where.file->text;
  const std::string_view lead =
      text.substr(0, where.begin).substr(text.substr(0, where.begin).rfind('\n') + 1);
  std::u32string before =
      spec::to_code_points(lead.substr(lead.size() - std::min(lead.size(), context_bytes)));
  before.erase(0, before.size() - std::min(before.size(), context_width));
  const std::string_view rest = text.substr(where.begin, context_bytes);
  const std::u32string after =
      spec::to_code_points(rest.substr(0, rest.find('\n'))).substr(0, context_width);

  std::string marker;
  for (const char32_t letter : before) marker += letter == U'\t' ? '\t' : ' ';
  const std::size_t marked = spec::count_letters(where.text().substr(0, context_bytes));
  marker.append(std::max<std::size_t>(std::min(marked, after.size()), 1), '^');
  return fmt::format("{0}:{1}:{2}: {3}: {4}\n{1:>5} | {5}\n      | {6}",
                     printable(spec::to_code_points(where.file->name)), where.line(),
                     spec::count_letters(lead) + 1, severity, cause, printable(before + after),
                     marker);
}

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
  source& file = files_.emplace_back();
  file.name = name;
  file.text = fmt::to_string(fmt::join(spec::split(spec::without_bom(text), "\r\n"), "\n"));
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
  for (const entry& each : entries_) shown.push_back(annotate(each.where, "error", each.message));
  return fail(fault::invalid, "{}", fmt::join(shown, "\n"));
}

}  // namespace troupe::hcl
