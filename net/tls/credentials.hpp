// An agent's certificate, key and CAs, and the rules of its `tls` block.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "net/tls/certificate.hpp"
#include "net/tls/context.hpp"
#include "net/tls/names.hpp"
#include "state/base/result.hpp"

namespace troupe::pb {
class AgentConfig;
}

namespace troupe::tls {

// What the files and the config held at one moment.
struct material {
  identity own;
  certificates trusted;
  authorities judges;
  name_rules rules;
  context https;
  bool accepts_plain_rpc = false;  // rpc_upgrade_mode
  bool dials_plain_rpc = false;    // As a server that is in that mode does, where it must.
};

// Safe from any thread.
class credentials {
 public:
  // Null if the config turns on neither tls.http nor tls.rpc.
  static result<std::shared_ptr<credentials>> load(const pb::AgentConfig& config);
  explicit credentials(std::shared_ptr<const material> first) : current_(std::move(first)) {}

  // For new connections. On any error, nothing changes.
  result<> reload(const pb::AgentConfig& config);
  [[nodiscard]] std::shared_ptr<const material> current() const;
  // `then` runs inside reload(), once the new material is current. It replaces an earlier one.
  void on_reload(std::function<void()> then);

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const material> current_;
  std::mutex watcher_mutex_;
  std::function<void()> watcher_;
};

names names_of(const certificate& which);

// Logs that TLS turned someone away, but each reason at most once a minute, and only a few
// reasons in that time: any stranger can cause these. `who` is an address, or else "a caller".
void note_refusal(std::string_view port, std::string_view who, const std::string& reason);

}  // namespace troupe::tls
