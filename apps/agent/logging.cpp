#include "apps/agent/logging.hpp"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <array>
#include <cstdio>
#include <list>
#include <mutex>
#include <optional>

#include "apps/agent/log_file.hpp"
#include "state/json/codec.hpp"

namespace troupe::agent {
namespace {

constexpr std::array<std::string_view, 7> level_names{"trace", "debug", "info", "warn",
                                                      "error", "error", "off"};

// One line for each message, whatever names and errors it quotes.
std::string line_of(const spdlog::details::log_msg& entry, bool as_json) {
  const auto time =
      absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromChrono(entry.time), absl::UTCTimeZone());
  const auto level = level_names.at(entry.level);
  const std::string_view text(entry.payload.data(), entry.payload.size());
  if (as_json) {
    std::string quoted;
    json::append_string(quoted, text);
    return fmt::format(R"({{"@level":"{}","@message":{},"@timestamp":"{}"}})", level, quoted,
                       time) +
           '\n';
  }
  auto line = fmt::format("{} [{}] ", time, absl::AsciiStrToUpper(std::string(level)));
  for (const char each : text) {
    if (absl::ascii_iscntrl(each)) {
      line += fmt::format("\\x{:02x}", each);
    } else {
      line += each;
    }
  }
  return line += '\n';
}

// The logger's only sink, since spdlog's own cannot be exchanged while other threads log.
class agent_log final : public spdlog::sinks::base_sink<std::mutex>, public gateway::log_tap {
 public:
  void configure(const pb::AgentConfig& config, std::optional<log_file> file) {
    const std::scoped_lock lock(mutex_);
    least_ =
        config.has_log_level() ? spdlog::level::from_str(config.log_level()) : spdlog::level::info;
    as_json_ = config.log_json();
    file_ = std::move(file);
    admit_what_is_wanted();
  }

  std::shared_ptr<void> listen(listener added) override {
    const std::scoped_lock lock(mutex_);
    const auto place = listeners_.insert(listeners_.end(), std::move(added));
    admit_what_is_wanted();
    return {nullptr, [this, place](void*) {
              const std::scoped_lock later(mutex_);
              listeners_.erase(place);
              admit_what_is_wanted();
            }};
  }

  std::string level_name() override {
    const std::scoped_lock lock(mutex_);
    return std::string(level_names.at(least_));
  }

 private:
  void admit_what_is_wanted() const {
    auto least = least_;
    for (const auto& each : listeners_) least = std::min(least, each.least);
    spdlog::default_logger_raw()->set_level(least);
  }

  void sink_it_(const spdlog::details::log_msg& entry) override {
    if (entry.level >= least_) {
      const auto line = line_of(entry, as_json_);
      std::fwrite(line.data(), 1, line.size(), stdout);
      std::fflush(stdout);
      if (file_) file_->write(line);
    }
    for (const auto& each : listeners_) {
      if (entry.level >= each.least) each.hear(line_of(entry, each.as_json));
    }
  }

  void flush_() override {}

  spdlog::level::level_enum least_ = spdlog::level::info;
  bool as_json_ = false;
  std::optional<log_file> file_;
  std::list<listener> listeners_;
};

const std::shared_ptr<agent_log>& only_log() {
  static const auto log = std::make_shared<agent_log>();
  return log;
}

}  // namespace

result<> configure_logging(const pb::AgentConfig& config) {
  std::optional<log_file> file;
  if (!config.log_file().empty()) {
    auto opened = log_file::open({.path = config.log_file(),
                                  .name_in_folder = "troupe.log",
                                  .max_bytes = config.log_rotate_bytes(),
                                  .max_age = duration(config.log_rotate_duration()),
                                  .max_rotated = config.log_rotate_max_files()});
    if (!opened) return fail(fault::invalid, "log_file: {}", opened.error().message);
    file = std::move(*opened);
  }
  if (!spdlog::get("troupe")) {
    spdlog::set_default_logger(std::make_shared<spdlog::logger>("troupe", only_log()));
  }
  only_log()->configure(config, std::move(file));
  return {};
}

gateway::log_tap& process_log() { return *only_log(); }

}  // namespace troupe::agent
