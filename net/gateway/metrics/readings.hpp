// The figures of one answer to /v1/metrics. Nothing is measured until someone asks.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "spec/config/agent.pb.h"
#include "state/base/time.hpp"

namespace troupe::gateway {

using labels = std::vector<std::pair<std::string_view, std::string_view>>;

struct metric {
  std::string_view name;  // With dots, as JSON and prefix_filter have it.
  std::string_view help;
  bool counter = false;
};

class readings {
 public:
  enum class format : std::uint8_t { json, prometheus };

  // `host` is the label that every reading gets, unless it is empty. A reading with a
  // "namespace" label is kept only if `is_shown` accepts that.
  readings(format chosen, const pb::AgentConfig::Telemetry& settings, std::string host,
           std::function<bool(std::string_view)> is_shown)
      : format_(chosen),
        settings_(settings),
        host_(std::move(host)),
        is_shown_(std::move(is_shown)) {}

  // The metric's text must outlive this.
  template <class Number>
  void add(const metric& what, Number value, const labels& tags = {}) {
    record(what, static_cast<double>(value), tags);
  }

  [[nodiscard]] std::string finish(instant now) const;

 private:
  struct family {
    metric what;
    std::string name;  // In the chosen format.
    bool allowed = true;
    std::string samples;
  };

  void record(const metric& what, double value, const labels& tags);
  [[nodiscard]] bool allows(std::string_view name) const;
  void append_labels(std::string& out, const labels& tags) const;

  format format_;
  const pb::AgentConfig::Telemetry& settings_;
  std::string host_;
  std::function<bool(std::string_view)> is_shown_;
  std::map<std::string_view, family> families_;
};

}  // namespace troupe::gateway
