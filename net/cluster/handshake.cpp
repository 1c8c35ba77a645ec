#include "net/cluster/handshake.hpp"

#include <atomic>

#include "actors/keyring/cipher.hpp"
#include "drivers/base/digest.hpp"
#include "net/cluster/cluster.pb.h"

namespace troupe::cluster {
namespace {

constexpr duration patience = std::chrono::seconds(3);

error wrong_key() { return {fault::forbidden, "the two servers' server.encrypt keys differ"}; }

struct progress {
  std::string own_nonce = keyring::new_cipher_key();
  std::string nonces;  // The asker's and then the answerer's, once both are known.
  bool has_question = false;
  std::atomic<bool> done = false;
  std::atomic<bool> late = false;
};

std::shared_ptr<progress> begin(runtime::system& timers, const std::shared_ptr<rpc::stream>& over) {
  auto state = std::make_shared<progress>();
  timers.after(patience, [state, weak = std::weak_ptr(over)] {
    const auto open = weak.lock();
    if (!open || state->done) return;
    state->late = true;
    open->abort();
  });
  return state;
}

pb::Overture parse(const std::string& bytes) {
  pb::Overture frame;
  if (!frame.ParseFromString(bytes)) frame.Clear();
  return frame;
}

void write_nonce(rpc::stream& over, const progress& state) {
  pb::Overture frame;
  frame.set_nonce(state.own_nonce);
  over.write(frame);
}

void write_sealed(rpc::stream& over, std::string sealed) {
  pb::Overture frame;
  frame.set_sealed(std::move(sealed));
  over.write(frame);
}

}  // namespace

handshake::handshake(runtime::system& timers, const std::string& secret)
    : timers_(timers), key_(drivers::digest_of("server.encrypt " + secret)) {}

void handshake::ask(const std::shared_ptr<rpc::stream>& over, std::string question,
                    std::function<void(result<std::string>)> answered,
                    rpc::stream::listener later) const {
  const auto state = begin(timers_, over);
  const auto hear = [over, state, key = key_, question = std::move(question), answered,
                     rest = later.message](const std::string& bytes) {
    if (state->done) return rest(bytes);
    if (state->nonces.empty()) {
      state->nonces = state->own_nonce + parse(bytes).nonce();
      return write_sealed(*over, keyring::seal(key, "question" + state->nonces, question));
    }
    auto plain = keyring::unseal(key, "answer" + state->nonces, parse(bytes).sealed());
    if (!plain) return over->abort();
    state->done = true;
    if (!rest) over->abort();
    answered(std::move(*plain));
  };
  const auto end = [state, answered, rest = std::move(later.closed)](const error& why) {
    if (!state->done) {
      answered(tl::unexpected(state->late ? error{fault::unavailable, "it does not answer"} : why));
    } else if (rest) {
      rest(why);
    }
  };
  over->listen({.message = hear, .closed = end});
  write_nonce(*over, *state);
}

void handshake::answer(const std::shared_ptr<rpc::stream>& over,
                       std::function<void(std::string, runtime::reply<std::string>)> asked,
                       rpc::stream::listener later) const {
  const auto state = begin(timers_, over);
  const auto reply = [over, state, key = key_](const result<std::string>& outcome) {
    if (!outcome) return over->close(outcome.error());
    state->done = true;
    write_sealed(*over, keyring::seal(key, "answer" + state->nonces, *outcome));
  };
  const auto hear = [over, state, key = key_, asked = std::move(asked), reply,
                     rest = std::move(later.message)](const std::string& bytes) {
    if (state->done && rest) return rest(bytes);
    if (state->nonces.empty()) {
      state->nonces = parse(bytes).nonce() + state->own_nonce;
      return write_nonce(*over, *state);
    }
    if (std::exchange(state->has_question, true)) return over->abort();
    auto plain = keyring::unseal(key, "question" + state->nonces, parse(bytes).sealed());
    if (!plain) return over->close(wrong_key());
    asked(std::move(*plain), runtime::reply<std::string>(reply));
  };
  const auto end = [state, rest = std::move(later.closed)](const error& why) {
    if (state->done && rest) rest(why);
  };
  over->listen({.message = hear, .closed = end});
}

}  // namespace troupe::cluster
