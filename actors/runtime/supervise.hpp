// The typed CAF actor that every shell runs in. Include it only from an actor.cpp.
#pragma once

#include <caf/actor_cast.hpp>
#include <caf/actor_system.hpp>
#include <caf/typed_actor.hpp>
#include <caf/typed_event_based_actor.hpp>

#include "actors/runtime/habitat.hpp"
#include "actors/runtime/supervisor.hpp"

namespace troupe::runtime {

template <class Message>
struct envelope {
  Message content;
  postmark mark;
};

}  // namespace troupe::runtime

// Messages never leave the process, so CAF need not serialize them.
template <class Message>
struct caf::allowed_unsafe_message_type<troupe::runtime::envelope<Message>> : std::true_type {};

namespace troupe::runtime {

template <class Message>
using handle = caf::typed_actor<caf::reacts_to<envelope<Message>>, caf::reacts_to<tick>>;

// All of an actor but its mailbox.
template <class Message>
struct body {
  body(std::shared_ptr<supervisor> parent, std::shared_ptr<life> own)
      : home(std::move(parent), std::move(own)) {}

  habitat home;
  std::unique_ptr<shell<Message>> mind;
};

template <class Message>
class actor final : public handle<Message>::base {
 public:
  actor(caf::actor_config& config, std::shared_ptr<const shell_factory<Message>> make)
      : handle<Message>::base(config), make_(std::move(make)) {
    this->set_exception_handler([this](std::exception_ptr& thrown) -> caf::error {
      own_->mind = nullptr;
      own_->home.fail(thrown);
      return caf::exit_reason::unhandled_exception;
    });
  }

  // Only while it has no body, and so no mail.
  void take_in(std::shared_ptr<body<Message>> own) { own_ = std::move(own); }

  typename handle<Message>::behavior_type make_behavior() override {
    return {
        [this](envelope<Message>& message) {
          auto& home = own_->home;
          if (!home.take(label_of(message.content), message.mark)) return;
          auto& mind = started();
          home.stay();
          mind.receive(home, message.content);
          finish(mind);
        },
        [this](tick due) {
          auto& home = own_->home;
          if (!home.take(due)) return;
          auto& mind = started();
          if (home.expire(due)) mind.timer_fired(home);
          finish(mind);
        },
    };
  }

 private:
  shell<Message>& started() {
    if (!own_->mind) {
      own_->mind = (*make_)();
      own_->mind->start(own_->home);
    }
    return *own_->mind;
  }

  void finish(shell<Message>& mind) {
    if (!own_->home.has_mail()) mind.caught_up(own_->home);
    own_->home.consumed(mind.glance());
    // As soon as it hibernates, another thread may put another body in.
    auto own = std::move(own_);
    if (!own->home.rest()) own_ = std::move(own);
  }

  std::shared_ptr<body<Message>> own_;
  std::shared_ptr<const shell_factory<Message>> make_;
};

template <class Message>
class typed_directory final : public directory<Message> {
 public:
  explicit typed_directory(std::shared_ptr<supervisor> keeper) : keeper_(std::move(keeper)) {}
  ~typed_directory() override { keeper_->stop(); }

  const std::string& kind() const override { return keeper_->kind(); }
  void wake(const std::string& key) override { keeper_->wake(key); }
  bool kill(const std::string& key) override { return keeper_->kill(key); }
  bool revive(const std::string& key) override { return keeper_->revive(key); }
  std::vector<actor_status> list() const override { return keeper_->list(); }
  void visit(const std::function<void(const actor_status&)>& see) const override {
    keeper_->visit(see);
  }
  std::optional<actor_status> find(const std::string& key) const override {
    return keeper_->status_of(key);
  }
  kind_totals totals() const override { return keeper_->totals(); }
  void stop() override { keeper_->stop(); }
  void send(const std::string& key, Message message) override {
    keeper_->send(key, caf::make_message(envelope<Message>{std::move(message), keeper_->stamp()}));
  }

 private:
  std::shared_ptr<supervisor> keeper_;
};

// After stop() no handler starts, but one that is running finishes. So whatever shells refer to
// must be shared with them, or outlive the system.
template <class Message>
std::shared_ptr<directory<Message>> supervise(system& actors, supervision policy,
                                              shell_factory<Message> make,
                                              when_idle habit = when_idle::wait) {
  auto spawn = [&actors, make = std::make_shared<const shell_factory<Message>>(std::move(make))](
                   supervisor& parent, child& entry) {
    if (!entry.body) {
      entry.body = std::make_shared<body<Message>>(parent.shared_from_this(), entry.current);
    }
    if (!entry.handle) {
      entry.handle = caf::actor_cast<caf::strong_actor_ptr>(
          actors.actors().spawn<actor<Message>, caf::lazy_init>(make));
    }
    static_cast<actor<Message>*>(entry.handle->get())
        ->take_in(std::static_pointer_cast<body<Message>>(entry.body));
  };
  return std::make_shared<typed_directory<Message>>(
      std::make_shared<supervisor>(actors, std::move(policy), std::move(spawn), habit));
}

}  // namespace troupe::runtime
