#include "apps/cli/diff.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "apps/cli/format.hpp"

namespace troupe::cli {
namespace {

std::string_view marker_of(std::string_view type) {
  if (type == "Added") return "+ ";
  if (type == "Deleted") return "- ";
  return type == "Edited" ? "+/- " : "";
}

ink ink_of(std::string_view type) {
  if (type == "Added") return ink::green;
  return type == "Deleted" ? ink::red : ink::yellow;
}

template <class Parts>
std::size_t widest_marker(const Parts& parts) {
  std::size_t widest = 0;
  for (const auto& part : parts) widest = std::max(widest, marker_of(part.type()).size());
  return widest;
}

std::string in_quotes(std::string_view text) {
  std::string escaped;
  for (const char each : text) {
    if (each == '"' || each == '\\' || each == '\n') escaped += '\\';
    escaped += each == '\n' ? 'n' : each;
  }
  return '"' + printable(escaped) + '"';
}

template <class Notes>
std::string in_brackets(const Notes& notes) {
  return notes.empty() ? "" : fmt::format(" ({})", joined(notes, ", "));
}

// Where a line starts, and how much room the markers of it and its siblings take.
struct place {
  std::size_t margin = 0;
  std::size_t markers = 0;
};

class printer {
 public:
  printer(terminal& out, bool whole) : out_(out), whole_(whole) {}

  void job(const pb::JobDiff& diff) {
    line({0, marker_of(diff.type()).size()}, diff.type(), "Job: " + in_quotes(diff.id()));
    const place inside{0, std::max({widest_marker(diff.fields()), widest_marker(diff.objects()),
                                    widest_marker(diff.task_groups())})};
    if (opens(diff)) content(inside, diff);
    for (const auto& each : diff.task_groups()) group(inside, each);
  }

 private:
  template <class Diff>
  bool opens(const Diff& diff) const {
    return diff.type() == "Edited" || (whole_ && diff.type() != "None");
  }

  void line(place at, std::string_view type, const std::string& text) {
    const auto marker = marker_of(type);
    out_.write(std::string(at.margin, ' '));
    if (!marker.empty()) out_.write(ink_of(type), marker);
    out_.line("{:{}}{}", "", at.markers - marker.size(), text);
  }

  void group(place at, const pb::TaskGroupDiff& diff) {
    std::vector<std::string> updates;
    for (const auto& [kind, count] : sorted(diff.updates())) {
      if (count > 0) updates.push_back(fmt::format("{} {}", count, kind));
    }
    line(at, diff.type(), "Task Group: " + in_quotes(diff.name()) + in_brackets(updates));
    const place inside{at.margin + 2,
                       std::max({widest_marker(diff.fields()), widest_marker(diff.objects()),
                                 widest_marker(diff.tasks())})};
    if (opens(diff)) content(inside, diff);
    for (const auto& task : diff.tasks()) {
      line(inside, task.type(),
           "Task: " + in_quotes(task.name()) + in_brackets(task.annotations()));
      if (opens(task)) nested(inside.margin + 2, task);
    }
    out_.write("\n");
  }

  template <class Diff>
  void nested(std::size_t margin, const Diff& diff) {
    content({margin, std::max(widest_marker(diff.fields()), widest_marker(diff.objects()))}, diff);
  }

  template <class Diff>
  void content(place at, const Diff& diff) {
    std::size_t names = 0;
    for (const auto& field : diff.fields()) names = std::max(names, field.name().size());
    for (const auto& field : diff.fields()) {
      auto value = in_quotes(field.type() == "Deleted" ? field.old_value() : field.new_value());
      if (field.type() == "Edited") value.insert(0, in_quotes(field.old_value()) + " => ");
      line(at, field.type(),
           fmt::format("{:{}} {}{}", printable(field.name()) + ":", names + 1, value,
                       in_brackets(field.annotations())));
    }
    for (const auto& object : diff.objects()) {
      line(at, object.type(), printable(object.name()) + " {");
      nested(at.margin + 2, object);
      line(at, "None", "}");
    }
  }

  terminal& out_;
  bool whole_;
};

}  // namespace

void print_diff(terminal& out, const pb::JobDiff& diff, bool whole) {
  printer(out, whole).job(diff);
}

}  // namespace troupe::cli
