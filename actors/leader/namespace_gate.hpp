#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "actors/runtime/reply.hpp"
#include "state/store/store.hpp"

namespace troupe::leader {

// Fails, naming one, if a live job or a variable is in the namespace.
result<> check_vacant(const state::snapshot& records, const std::string& space);

// Nothing enters a namespace that is gone, and none goes that anything has entered. A command is
// inside from when it is sent until it is answered, and by then the store shows what it wrote.
// Safe from any thread.
class namespace_gate {
 public:
  void open(const std::string& space);
  result<> close(const std::string& space, const state::store& records);

  // Counts a command as inside until `reply` is given. If there is no such namespace, it gives
  // that as the reply, and returns false.
  template <class T>
  bool admit(const std::string& space, runtime::reply<T>& reply) {
    if (space == "default") return true;
    auto entered = enter(space);
    if (!entered) {
      reply(fail(fault::invalid, "there is no namespace {:?}", space));
      return false;
    }
    reply = runtime::reply<T>([entered = std::move(entered), reply](result<T> outcome) mutable {
      entered = nullptr;
      reply(std::move(outcome));
    });
    return true;
  }

 private:
  struct visit {};
  struct traffic {
    std::weak_ptr<visit> inside;  // All that are inside share one.
    std::uint64_t entries = 0;
  };

  std::shared_ptr<visit> enter(const std::string& space);

  std::mutex mutex_;
  std::map<std::string, traffic> open_;
};

}  // namespace troupe::leader
