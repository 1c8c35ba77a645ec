#include "net/tls/credentials.hpp"

#include <spdlog/spdlog.h>
#include <set>

#include "spec/config/agent.pb.h"

namespace troupe::tls {
namespace {

using namespace std::chrono_literals;

constexpr auto expiry_notice = std::chrono::days(30);
constexpr auto quiet_period = 1min;
constexpr std::size_t reasons_per_period = 20;

// What would keep the other agents from accepting this one.
result<> check_for_rpc(const material& made, const pb::AgentConfig& config) {
  auto sound = made.judges.verify(made.own.chain, side::dialling);
  if (sound && config.server().enabled()) sound = made.judges.verify(made.own.chain, side::serving);
  if (sound && config.tls().verify_server_hostname()) sound = made.rules.check_own();
  return sound;
}

void warn_of_doubts(const material& made, const pb::AgentConfig::Tls& block) {
  const auto left = describe(made.own.chain.front()).not_after - std::chrono::system_clock::now();
  if (left < expiry_notice) {
    spdlog::warn("the certificate in {} expires in {} hours", block.cert_file(), left / 1h);
  }
  if (!block.rpc()) return;
  if (block.rpc_upgrade_mode()) {
    spdlog::warn("tls.rpc_upgrade_mode lets in agents that have no certificate");
  }
  if (const auto named = made.rules.check_own(); !named && !block.has_verify_server_hostname()) {
    spdlog::warn("any certificate of the CA may act as a server, because {}",
                 named.error().message);
  }
}

result<std::shared_ptr<const material>> read_material(const pb::AgentConfig& config) {
  const auto& block = config.tls();
  const auto at = [](std::string_view setting, const auto& failed) {
    return fail(fault::invalid, "tls{}: {}", setting, failed.error().message);
  };
  auto own = read_identity(block.cert_file(), block.key_file());
  if (!own) return at("", own);
  auto trusted = block.ca_file().empty() ? certificates() : read_certificates(block.ca_file());
  if (!trusted) return at(".ca_file", trusted);
  const authorities judges(*trusted);
  auto https = serving_context(*own, block.verify_https_client() ? &judges : nullptr,
                               {.only_tls13 = block.tls_min_version() == "tls13",
                                .cipher_suites = block.tls_cipher_suites(),
                                .prefer_own_suites = block.tls_prefer_server_cipher_suites()});
  if (!https) return at("", https);
  std::optional<bool> verify;
  if (block.has_verify_server_hostname()) verify = block.verify_server_hostname();
  const bool serves = config.server().enabled();
  name_rules rules(verify, names_of(own->chain.front()), config.region(), serves);
  auto made = std::make_shared<const material>(
      material{std::move(*own), std::move(*trusted), judges, std::move(rules), std::move(*https),
               block.rpc_upgrade_mode(), block.rpc_upgrade_mode() && serves});
  const auto sound =
      block.rpc() ? check_for_rpc(*made, config) : check_dates(made->own.chain.front());
  if (!sound) return at(fmt::format(".cert_file {}", block.cert_file()), sound);
  warn_of_doubts(*made, block);
  return made;
}

}  // namespace

result<std::shared_ptr<credentials>> credentials::load(const pb::AgentConfig& config) {
  if (!config.tls().http() && !config.tls().rpc()) return nullptr;
  auto first = read_material(config);
  if (!first) return fail(first);
  return std::make_shared<credentials>(std::move(*first));
}

result<> credentials::reload(const pb::AgentConfig& config) {
  auto next = read_material(config);
  if (!next) return fail(next);
  {
    const std::scoped_lock lock(mutex_);
    current_.swap(*next);
  }
  const std::scoped_lock lock(watcher_mutex_);
  if (watcher_) watcher_();
  return {};
}

std::shared_ptr<const material> credentials::current() const {
  const std::scoped_lock lock(mutex_);
  return current_;
}

void credentials::on_reload(std::function<void()> then) {
  const std::scoped_lock lock(watcher_mutex_);
  watcher_ = std::move(then);
}

names names_of(const certificate& which) {
  auto told = describe(which);
  return {std::move(told.common_name), std::move(told.dns_names)};
}

void note_refusal(std::string_view port, std::string_view who, const std::string& reason) {
  static std::mutex mutex;
  static std::set<std::string> logged;
  static std::chrono::steady_clock::time_point period_ends;
  static int passed_over = 0;
  const std::scoped_lock lock(mutex);
  if (const auto now = std::chrono::steady_clock::now(); now >= period_ends) {
    logged.clear();
    period_ends = now + quiet_period;
  }
  if (logged.size() >= reasons_per_period || !logged.insert(std::string(port) + reason).second) {
    ++passed_over;
    return;
  }
  const int others = std::exchange(passed_over, 0);
  spdlog::warn("refused {} from {}: {}{}", port, who, reason,
               others == 0 ? "" : fmt::format(" ({} earlier refusals were not logged)", others));
}

}  // namespace troupe::tls
