// Where a node's templates get their watches. Safe on any thread.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>

#include "actors/client/templates/note.pb.h"
#include "actors/client/templates/watch.hpp"
#include "drivers/vault/connection.hpp"

namespace troupe::client {
struct premises;
}

namespace troupe::client::templates {

struct vault_access {
  std::string token;
  std::string space;
};

class sources {
 public:
  explicit sources(premises& home) : home_(home) {}

  // A blocking query of the servers or of Consul, which all who need the same thing share if they
  // ask with the same token.
  result<std::shared_ptr<watch>> shared_watch(const dependency& needed, const std::string& token);
  // One task's own. It goes on from `kept`, if there is one.
  result<std::shared_ptr<watch>> vault_watch(const dependency& needed, const vault_access& access,
                                             const pb::KeptSecrets::Secret* kept);

  // Such as "Consul at http://127.0.0.1:8500".
  std::string name_of(dependency::origin from);

 private:
  premises& home_;
  std::mutex mutex_;
  std::map<std::tuple<dependency::origin, std::string, std::string>, std::weak_ptr<watch>> shared_;
  std::size_t sweep_at_ = 0;
  std::optional<drivers::vault::connection> vault_;
};

// It has not asked yet.
std::shared_ptr<watch> make_vault_watch(runtime::system& system,
                                        std::shared_ptr<drivers::http::peer> vault,
                                        dependency needed, vault_access access,
                                        const pb::KeptSecrets::Secret* kept);

}  // namespace troupe::client::templates
