// What the names in a certificate let an agent do. Nomad's are ROLE.REGION.nomad.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "state/base/result.hpp"

namespace troupe::tls {

struct names {
  std::string common;
  std::vector<std::string> dns;
};

enum class role {
  agent,   // A client or gateway of the region, or a server of any.
  server,  // Of the region.
  peer,    // A server whose home is the region, and which may join its Raft.
};

inline constexpr std::string_view any_region = "*";

class name_rules {
 public:
  // `verify` is verify_server_hostname. When it is unset, Nomad checks no names. Troupe then holds
  // a certificate to whichever of Nomad's names it has, if this agent's own has the right one.
  name_rules(std::optional<bool> verify, names own, std::string region, bool is_server);

  // Fails if this agent's own certificate is not named for it.
  [[nodiscard]] result<> check_own() const;
  // Of this agent's region, if `region` is empty.
  [[nodiscard]] result<> check(const names& shown, role needed, std::string_view region = {}) const;

 private:
  [[nodiscard]] result<> check_strictly(const names& shown, role needed,
                                        std::string_view region) const;

  std::optional<bool> verify_;
  names own_;
  std::string region_;
  bool is_server_;
};

}  // namespace troupe::tls
