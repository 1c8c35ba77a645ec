#pragma once

#include <functional>
#include <memory>
#include <string>

#include "drivers/docker/site.hpp"

namespace troupe::drivers::docker {

// Lives for as long as one attempt at something does. Replacing it calls off that attempt's
// errands.
using attempt = std::shared_ptr<const int>;
inline attempt new_attempt() { return std::make_shared<const int>(); }

// Carries news from any thread to an object that only jobs under one key may touch, without keeping
// it alive.
template <class Owner>
struct errands {
  using work = std::function<void(Owner&)>;

  site& home;
  workers& pool;
  std::string key;
  std::weak_ptr<Owner> owner;
  std::weak_ptr<const int> during;

  void soon(work then) const { pool.post(key, job(std::move(then))); }
  void after(duration delay, work then) const {
    home.after(delay, pool, key, job(std::move(then)));
  }

  workers::job job(work then) const {
    return [owner = owner, during = during, then = std::move(then)] {
      if (const auto self = owner.lock(); self && !during.expired()) then(*self);
    };
  }

  // Hands each piece of a reply to `take` before the next is read, and then its outcome to `ended`.
  http::receiver receiver(std::function<void(Owner&, const std::string&)> take,
                          std::function<void(Owner&, const result<>&)> ended) const {
    return {.piece =
                [*this, take](std::string piece, std::function<void()> more) {
                  soon([take, piece = std::move(piece), more = std::move(more)](Owner& self) {
                    take(self, piece);
                    more();
                  });
                },
            .ended =
                [*this, ended](result<http::response> reply) {
                  soon([ended, outcome = without_body(body_of(std::move(reply)))](Owner& self) {
                    ended(self, outcome);
                  });
                }};
  }
};

}  // namespace troupe::drivers::docker
