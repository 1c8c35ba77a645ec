#include "apps/agent/logging.hpp"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <spdlog/formatter.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <array>

#include "state/json/codec.hpp"

namespace troupe::agent {
namespace {

constexpr std::array<std::string_view, 6> level_names{"trace", "debug", "info",
                                                      "warn",  "error", "error"};

// One line for each message, whatever names and errors it quotes.
class line_formatter final : public spdlog::formatter {
 public:
  explicit line_formatter(bool as_json) : as_json_(as_json) {}

  void format(const spdlog::details::log_msg& entry, spdlog::memory_buf_t& into) override {
    const auto time =
        absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromChrono(entry.time), absl::UTCTimeZone());
    const auto level = level_names.at(entry.level);
    const std::string_view text(entry.payload.data(), entry.payload.size());
    auto out = std::back_inserter(into);
    if (as_json_) {
      std::string quoted;
      json::append_string(quoted, text);
      fmt::format_to(out, R"({{"@level":"{}","@message":{},"@timestamp":"{}"}})", level, quoted,
                     time);
    } else {
      fmt::format_to(out, "{} [{}] ", time, absl::AsciiStrToUpper(std::string(level)));
      for (const char each : text) {
        if (absl::ascii_iscntrl(each)) {
          fmt::format_to(out, "\\x{:02x}", each);
        } else {
          into.push_back(each);
        }
      }
    }
    into.push_back('\n');
  }

  [[nodiscard]] std::unique_ptr<formatter> clone() const override {
    return std::make_unique<line_formatter>(as_json_);
  }

 private:
  bool as_json_;
};

}  // namespace

result<> start_logging(const pb::AgentConfig& config) {
  auto logger =
      std::make_shared<spdlog::logger>("troupe", std::make_shared<spdlog::sinks::stdout_sink_mt>());
  if (const auto& file = config.log_file(); !file.empty()) {
    try {
      logger->sinks().push_back(std::make_shared<spdlog::sinks::basic_file_sink_mt>(
          file.ends_with('/') ? file + "troupe.log" : file));
    } catch (const spdlog::spdlog_ex& failed) {
      return fail(fault::invalid, "log_file: {}", failed.what());
    }
  }
  logger->set_formatter(std::make_unique<line_formatter>(config.log_json()));
  logger->set_level(config.has_log_level() ? spdlog::level::from_str(config.log_level())
                                           : spdlog::level::info);
  logger->flush_on(spdlog::level::trace);
  spdlog::set_default_logger(std::move(logger));
  return {};
}

}  // namespace troupe::agent
