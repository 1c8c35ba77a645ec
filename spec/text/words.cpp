#include "spec/text/words.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cstring>

namespace troupe::spec {
namespace {

// Counts a swap of neighbours as one edit, since that is the commonest slip.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector edits(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  for (std::size_t i = 0; i <= from.size(); ++i) {
    for (std::size_t j = 0; j <= to.size(); ++j) {
      if (i == 0 || j == 0) {
        edits[i][j] = i + j;
        continue;
      }
      edits[i][j] = std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1,
                              edits[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        edits[i][j] = std::min(edits[i][j], edits[i - 2][j - 2] + 1);
      }
    }
  }
  return edits.back().back();
}

}  // namespace

std::string_view trim_left(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(white_space), text.size()));
}

std::string_view trim_right(std::string_view text) {
  return text.substr(0, text.find_last_not_of(white_space) + 1);
}

std::string_view trim(std::string_view text) { return trim_left(trim_right(text)); }

std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    // Unlike find(), this takes linear time whatever the separator.
    const void* found = memmem(text.data(), text.size(), separator.data(), separator.size());
    if (found == nullptr) break;
    pieces.emplace_back(text.data(), static_cast<const char*>(found));
    text.remove_prefix(pieces.back().size() + separator.size());
  }
  pieces.push_back(text);
  return pieces;
}

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> found;
  for (text = trim_left(text); !text.empty(); text = trim_left(text.substr(found.back().size()))) {
    found.push_back(text.substr(0, text.find_first_of(white_space)));
  }
  return found;
}

bool is_one_of(std::string_view word, std::string_view list) {
  while (!list.empty()) {
    const std::string_view first = list.substr(0, list.find(' '));
    if (first == word) return true;
    list.remove_prefix(std::min(first.size() + 1, list.size()));
  }
  return false;
}

bool is_name_with(std::string_view marks, std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [marks](char each) {
    return is_letter(each) || is_digit(each) || marks.find(each) != std::string_view::npos;
  });
}

bool is_pool_name(std::string_view name) {
  constexpr std::size_t longest = 128;
  return name.size() <= longest && is_name_with("-_", name);
}

std::string for_shell(std::string_view text) {
  if (is_name_with("-_./=:,+@", text)) return std::string(text);
  return fmt::format("'{}'", fmt::join(split(text, "'"), R"('\'')"));
}

std::string namespace_flag(std::string_view space) {
  return space == "default" ? "" : " -namespace=" + for_shell(space);
}

std::string_view likely_meant(std::string_view name, std::span<const std::string_view> candidates) {
  constexpr std::size_t longest_name = 64;
  if (name.size() > longest_name) return {};
  std::string_view best;
  std::size_t best_distance = name.size() > 3 ? 3 : 2;
  for (const std::string_view candidate : candidates) {
    const bool is_cut_short = name.size() > 2 && candidate.starts_with(name);
    const std::size_t gap = std::abs(std::ssize(candidate) - std::ssize(name));
    if (!is_cut_short && gap >= best_distance) continue;
    if (const std::size_t distance = is_cut_short ? 1 : edit_distance(name, candidate);
        distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

std::string suggestion(std::string_view name, std::span<const std::string_view> candidates) {
  const auto meant = likely_meant(name, candidates);
  return meant.empty() ? "" : fmt::format("; did you mean {:?}?", meant);
}

}  // namespace troupe::spec
