// What the attendants that hold a task's tokens have in common.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "actors/client/attendants/attendant.hpp"
#include "actors/keyring/secrets.pb.h"

namespace troupe::client {

class token_keeper : public attendant {
 public:
  // The tokens are its note, so a restarted client finds the same ones.
  void look(post& self) final;

 protected:
  using token = pb::HeldCredentials::Held;
  using files = std::map<std::string, std::string>;  // By path in the task's folder.

  virtual void tend(post& self) = 0;

  // Null if there is none, or it has expired.
  token* valid(post& self, const std::string& name);
  static bool is_due(post& self, const token& kept);
  // Takes the place of any earlier one. It is due when half of its time has passed.
  token& keep(const std::string& name, const pb::Credential& given, instant asked_at);
  static void extend(token& kept, duration ttl, instant asked_at);

  // Whether no request is open, and the pause after a failed one is over. If so, it must ask, and
  // then call `succeeded` or `failed`.
  bool may_ask(post& self);
  void succeeded();
  void failed(post& self, const std::string& why);
  // Such as "it needs a token: Vault does not answer", once the last request has failed.
  void wait_for(post& self, const std::string& need, const std::string& remedy);

  // `what` ends the path. It fails as invalid if asking again would not help.
  static void ask_servers(post& self, const std::string& what, const std::string& identity,
                          std::function<void(result<pb::Credential>)> then);

  // Writes them unless they are written. True once this run has had any files.
  bool deliver(post& self, const files& wanted);
  // Once the files are up to date, does what change_mode says about a token that was replaced.
  void announce(post& self, token& kept, const std::string& mode, const std::string& signal,
                const std::string& reason) const;

  pb::HeldCredentials held_;

 private:
  bool is_loaded_ = false;
  bool is_asking_ = false;
  duration pause_{};
  instant ask_at_;
  std::string trouble_;

  std::optional<std::uint64_t> written_run_;
  files written_;
  bool is_writing_ = false;
  bool is_stale_ = false;
  instant write_at_;
};

}  // namespace troupe::client
