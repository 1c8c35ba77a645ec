#include "net/gateway/metrics/readings.hpp"

#include <absl/time/time.h>
#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <cmath>

#include "state/json/codec.hpp"

namespace troupe::gateway {
namespace {

void append_prometheus_string(std::string& out, std::string_view text) {
  out += '"';
  for (const char each : text) {
    if (each == '"' || each == '\\' || each == '\n') out += '\\';
    out += each == '\n' ? 'n' : each;
  }
  out += '"';
}

}  // namespace

// The longest prefix decides, and between equals the one that blocks.
bool readings::allows(std::string_view name) const {
  std::pair<std::size_t, bool> best{0,
                                    settings_.has_filter_default() && !settings_.filter_default()};
  for (const std::string_view rule : settings_.prefix_filter()) {
    if (!rule.empty() && name.starts_with(rule.substr(1))) {
      best = std::max(best, {rule.size(), rule.front() == '-'});
    }
  }
  return !best.second;
}

void readings::append_labels(std::string& out, const labels& tags) const {
  const bool as_json = format_ == format::json;
  const auto append = [&](std::string_view name, std::string_view value) {
    if (out.back() != '{') out += ',';
    if (as_json) return json::append_string(out.append(1, '"').append(name).append("\":"), value);
    append_prometheus_string(out.append(name).append(1, '='), value);
  };
  if (!as_json && tags.empty() && host_.empty()) return;
  out += '{';
  if (!host_.empty()) append("host", host_);
  for (const auto& [name, value] : tags) append(name, value);
  out += '}';
}

void readings::record(const metric& what, double value, const labels& tags) {
  const auto space = std::ranges::find(tags, "namespace", &labels::value_type::first);
  if (space != tags.end() && !is_shown_(space->second)) return;
  const auto [place, fresh] = families_.try_emplace(what.name);
  auto& group = place->second;
  if (fresh) {
    group = {what, std::string(what.name), allows(what.name)};
    if (format_ == format::prometheus) std::ranges::replace(group.name, '.', '_');
  }
  if (!group.allowed || !std::isfinite(value)) return;
  auto& out = group.samples;
  if (format_ == format::prometheus) {
    append_labels(out += group.name, tags);
    fmt::format_to(std::back_inserter(out), " {}\n", value);
    return;
  }
  fmt::format_to(std::back_inserter(out), R"(,{{"Name":"{}",{}:{},"Labels":)", group.name,
                 what.counter ? R"("Count":1,"Sum")" : R"("Value")", value);
  append_labels(out, tags);
  out += '}';
}

std::string readings::finish(instant now) const {
  if (format_ == format::prometheus) {
    std::string out;
    for (const auto& [name, group] : families_) {
      if (group.samples.empty()) continue;
      fmt::format_to(std::back_inserter(out), "# HELP {0} {1}\n# TYPE {0} {2}\n{3}", group.name,
                     group.what.help, group.what.counter ? "counter" : "gauge", group.samples);
    }
    return out;
  }
  std::string gauges;
  std::string counters;
  for (const auto& [name, group] : families_) {
    (group.what.counter ? counters : gauges) += group.samples;
  }
  return fmt::format(
      R"({{"Timestamp":"{}","Gauges":[{}],"Points":[],"Counters":[{}],"Samples":[]}})",
      absl::FormatTime("%Y-%m-%d %H:%M:%S +0000 UTC", absl::FromUnixNanos(to_nanos(now)),
                       absl::UTCTimeZone()),
      gauges.erase(0, 1), counters.erase(0, 1));
}

}  // namespace troupe::gateway
