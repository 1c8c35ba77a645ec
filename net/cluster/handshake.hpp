// One question and its answer at the start of a stream between servers. Both are sealed with a key
// made from server.encrypt and bound to a nonce from each end, so each end proves that it has the
// secret without sending it.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "actors/runtime/reply.hpp"
#include "actors/runtime/system.hpp"
#include "net/rpc/transport.hpp"

namespace troupe::cluster {

class handshake {
 public:
  handshake(runtime::system& timers, const std::string& secret);

  // `answered` is called once, on the transport's thread and within a few seconds. `later` hears
  // what follows a good answer; without it the stream is closed then.
  void ask(const std::shared_ptr<rpc::stream>& over, std::string question,
           std::function<void(result<std::string>)> answered,
           rpc::stream::listener later = {}) const;

  // `asked` may give its reply from any thread, and an error closes the stream. `later` hears
  // nothing unless the reply was good.
  void answer(const std::shared_ptr<rpc::stream>& over,
              std::function<void(std::string question, runtime::reply<std::string>)> asked,
              rpc::stream::listener later = {}) const;

  [[nodiscard]] const std::string& key() const { return key_; }

 private:
  runtime::system& timers_;
  std::string key_;
};

}  // namespace troupe::cluster
