// Carries a journal's messages on one stream to each peer. The keyring's files go ahead of them on
// the same stream, so a server that has a root key's record also has the file that unlocks it.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "actors/keyring/safe.hpp"
#include "net/cluster/handshake.hpp"
#include "net/workers.hpp"
#include "state/journal/journal.hpp"

namespace troupe::cluster {

// Every method is safe from any thread. Stop the transport and the workers before destroying it.
class link final : public state::peer_link {
 public:
  // Whether this server takes messages from that cluster. It is called on the workers.
  using gate = std::function<result<>(const std::string& cluster)>;

  link(rpc::transport& wire, const handshake& greeter, net::workers& slow)
      : wire_(wire), greeter_(greeter), slow_(slow) {}

  // Before the journal starts.
  void attach(state::journal& log, keyring::safe& keys, gate admits);
  void set_cluster(std::string cluster);

  void send(const std::string& address, std::string message) override;
  void accept(const std::shared_ptr<rpc::stream>& over);

  // Call it a few times a second. It keeps streams open to `members`, so that an election need not
  // wait for any, and ends those that have fallen silent. `moved` gives, by ID, the new address of
  // a member whose old one is still in the configuration.
  void tend(const std::vector<std::string>& members, std::map<std::uint64_t, std::string> moved);

 private:
  struct lane;
  struct inlet;

  // These are called with the mutex held.
  std::shared_ptr<lane> lane_to(const std::string& address);
  void send_wrappers(const std::shared_ptr<lane>& way);
  static void write(const std::shared_ptr<lane>& way, std::string frame);

  void dial(const std::shared_ptr<lane>& way, const std::string& question);
  void opened(const std::shared_ptr<lane>& way, const std::shared_ptr<rpc::stream>& over);
  void ended(const std::shared_ptr<lane>& way, const error& why);
  void receive(inlet& from, const std::string& bytes);

  rpc::transport& wire_;
  const handshake& greeter_;
  net::workers& slow_;
  state::journal* log_ = nullptr;
  keyring::safe* keys_ = nullptr;
  std::uint64_t own_id_ = 0;
  gate admits_;

  std::mutex mutex_;
  std::string cluster_;
  std::map<std::uint64_t, std::string> moved_;
  std::map<std::string, std::shared_ptr<lane>> lanes_;      // By address.
  std::map<std::uint64_t, std::shared_ptr<inlet>> inlets_;  // By the sender's ID.
};

}  // namespace troupe::cluster
