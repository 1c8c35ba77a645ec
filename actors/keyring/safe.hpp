// A root key's secrets are stored wrapped by a key that is a file outside the store. This holds
// those files, and is the only code that sees the secrets. It is safe from any thread.
#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "actors/keyring/cipher.hpp"
#include "actors/keyring/secrets.pb.h"
#include "state/base/result.hpp"
#include "state/records.hpp"
#include "state/store/snapshot.hpp"

namespace troupe::keyring {

// A root key's states. One is active, once there is any.
inline constexpr const char* active = "active";
inline constexpr const char* rekeying = "rekeying";  // Its variables are moving to the active one.
inline constexpr const char* inactive = "inactive";

// Null if there is none yet.
state::shared<pb::RootKey> active_key(const state::snapshot& records);

class safe {
 public:
  // Touches nothing until a key is needed.
  explicit safe(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // A key that encrypts, but cannot sign yet. It shares the file of the `last` one if that can be
  // read. Otherwise a new file is on the disk by the time this returns.
  result<pb::RootKey> make_key(std::string id, const pb::RootKey* last);
  // Slow, but callers who ask for the same key at once share the work.
  rsa_key make_signer(const std::string& key_id);
  result<> add_signer(pb::RootKey& key, const rsa_key& signer);

  // The items open only in a variable of the same namespace and path.
  result<> seal_items(const pb::RootKey& key, const pb::VariableItems& items, pb::Variable& into);
  result<pb::VariableItems> open_items(const pb::RootKey* key, const pb::Variable& stored);
  result<std::string> sign(const pb::RootKey& key, std::string_view text);

  // The files' contents by ID, for this region's other servers and for a restore elsewhere.
  result<std::map<std::string, std::string>> wrappers() const;
  // Durable on return. A file that is there already stays as it is.
  result<> adopt_wrapper(const std::string& id, std::string_view bytes);
  // Grows with each file that is written, before any key is wrapped with it.
  [[nodiscard]] std::uint64_t wrappers_written() const { return written_; }

 private:
  struct secrets {
    std::string wrapped;
    std::string wrapper;
    std::string cipher_key;
    std::optional<rsa_key> signer;
  };

  result<std::shared_ptr<const secrets>> unwrap(const pb::RootKey& key);
  std::filesystem::path file_of(const std::string& wrapper_id) const;
  result<> write_wrapper(const std::string& id, std::string_view bytes) const;

  const std::filesystem::path folder_;
  mutable std::atomic<std::uint64_t> written_ = 0;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const secrets>> unwrapped_;  // By the root key's ID.
  std::set<std::string> adopted_;

  std::mutex signer_mutex_;
  std::optional<std::pair<std::string, rsa_key>> last_signer_;
};

}  // namespace troupe::keyring
