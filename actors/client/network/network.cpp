#include "actors/client/network/network.hpp"

#include <spdlog/spdlog.h>

#include "actors/client/launch.hpp"
#include "actors/client/premises.hpp"
#include "drivers/network/namespace.hpp"

namespace troupe::client {
namespace {

namespace fs = std::filesystem;

constexpr int most_attempts = 3;
constexpr duration retry_delay = std::chrono::milliseconds(500);

// The driver that has to make the namespace, or null if the client does.
drivers::driver* maker_for(const post& self) {
  for (const auto& task : self.own()->group().tasks()) {
    auto* driver = self.home().driver_for(task);
    if (driver != nullptr && driver->makes_networks()) return driver;
  }
  return nullptr;
}

fs::path own_handle(const post& self) {
  return self.home().configured.state_dir / "networks" / self.own()->placement().id();
}

std::string filled_in(const post& self, const std::string& text) {
  const auto& own = *self.own();
  const auto context = context_of(self.home(), own, own.group().tasks(0));
  return interpolate(text, context, drivers::task_environment(context, {}));
}

// Its note is a pb::Attachment, stored before the namespace is made and again before each
// plugin runs. Whatever a crash leaves unfinished is undone, and done afresh.
class connector final : public attendant {
 public:
  explicit connector(std::shared_ptr<const drivers::cni> networks)
      : networks_(std::move(networks)) {}

  void look(post& self) override {
    if (self.wanted() == stage::hold) return;
    pb::Attachment known;
    known.ParseFromString(self.note());
    const bool releasing = self.wanted() == stage::release;
    if (!busy_ && releasing && self.note().empty()) return self.released();
    if (!busy_ && !releasing && known.has_status() &&
        drivers::namespace_identity(known.handle()) == known.namespace_identity()) {
      return offer(self, known);
    }

    if (!busy_ && self.now() >= retry_at_) {
      busy_ = true;
      if (!known.handle().empty()) {
        detach(self, known);
      } else if (releasing) {
        remove_namespace(self);
      } else {
        make_namespace(self);
      }
    }
    if (!busy_) self.wake_by(retry_at_);
    self.wait_for(
        {.reason = fmt::format("its network is being {}{}{}", releasing ? "removed" : "set up",
                               trouble_.empty() ? "" : ": ", trouble_)});
  }

 private:
  static const pb::Network& wanted(const post& self) { return self.own()->group().networks(0); }

  void offer(post& self, const pb::Attachment& known) {
    self.ready({}, {});
    const auto& shown = self.own()->network;
    if (shown && shown->handle == known.handle() &&
        shown->status.address() == known.status().address()) {
      return;
    }
    const auto network = std::make_shared<const drivers::group_network>(
        drivers::group_network{.handle = known.handle(),
                               .hostname = filled_in(self, wanted(self).hostname()),
                               .status = known.status()});
    self.publish([network](entry& own) { own.network = network; });
  }

  // True if the step succeeded. Otherwise it is tried again shortly.
  template <class T>
  bool finish_step(post& self, const result<T>& outcome) {
    busy_ = false;
    trouble_ = outcome ? "" : outcome.error().message;
    if (!outcome) retry_at_ = self.now() + retry_delay;
    return outcome.has_value();
  }

  template <class T>
  static void work(post& self, std::function<result<T>()> step, drivers::callback<T> done) {
    self.home().errands.post(self.own()->placement().id(),
                             [step = std::move(step), done = std::move(done)] { done(step()); });
  }

  static void give_up(post& self, const error& why) {
    if (self.wanted() != stage::serve) return;
    self.fail({.message = "cannot set up the network: " + why.message});
  }

  void make_namespace(post& self) {
    pb::Attachment intent;
    intent.set_allocation_id(self.own()->placement().id());
    self.set_note(intent.SerializeAsString());
    self.once_durable([this, &self] {
      const auto done = self.later<result<fs::path>>([this, &self](const auto& handle) {
        if (finish_step(self, handle)) return attach(self, *handle);
        if (handle.error().kind != fault::unavailable) give_up(self, handle.error());
      });
      if (auto* maker = maker_for(self)) {
        return maker->make_network(self.own()->placement().id(),
                                   filled_in(self, wanted(self).hostname()),
                                   drivers::deadline_in(task_runner::driver_deadline), done);
      }
      work<fs::path>(
          self,
          [handle = own_handle(self)] {
            return drivers::make_network_namespace(handle).map([&] { return handle; });
          },
          done);
    });
  }

  void attach(post& self, const fs::path& handle) {
    if (self.wanted() != stage::serve) return;
    std::map<std::string, std::string> arguments;
    for (const auto& [name, value] : wanted(self).cni().args()) {
      arguments[name] = filled_in(self, value);
    }
    auto planned = networks_->plan(wanted(self).mode(), self.own()->placement(), arguments);
    if (!planned) return give_up(self, planned.error());
    planned->set_handle(handle);
    planned->set_namespace_identity(drivers::namespace_identity(handle));
    go_on(self, *planned);
  }

  void go_on(post& self, const pb::Attachment& so_far) {
    self.set_note(so_far.SerializeAsString());
    if (so_far.has_status() || self.wanted() != stage::serve) return;
    busy_ = true;
    self.once_durable([this, &self, so_far] {
      work<pb::Attachment>(
          self,
          [networks = networks_, so_far, cancel = self.ending()] {
            return networks->attach(so_far, cancel);
          },
          self.later<result<pb::Attachment>>([this, &self](const auto& made) {
            if (finish_step(self, made)) return go_on(self, *made);
            if (++failed_attachings_ == most_attempts) give_up(self, made.error());
          }));
    });
  }

  void detach(post& self, const pb::Attachment& known) {
    if (known.has_status() && self.wanted() == stage::serve) restart_tasks(self);
    work<void>(
        self,
        [networks = networks_, known, cancel = self.ending()] {
          return networks->detach(known, cancel);
        },
        self.later<result<>>([this, &self, id = known.allocation_id()](const auto& outcome) {
          if (!finish_step(self, outcome) && ++failed_detachings_ < most_attempts) return;
          // A plugin that can never succeed must not keep the allocation from ending.
          if (!outcome) spdlog::error("allocation {} may leave rules behind: {}", id, trouble_);
          failed_detachings_ = 0;
          pb::Attachment left;
          left.set_allocation_id(id);
          self.set_note(left.SerializeAsString());
        }));
  }

  static void restart_tasks(post& self) {
    pb::LocalDemand restart;
    restart.set_kind(pb::DEMAND_RESTART);
    restart.set_reason("The allocation's network namespace is gone");
    for (const auto& name : self.own()->task_names()) self.demand(name, restart);
  }

  void remove_namespace(post& self) {
    const auto done = self.later<result<>>([this, &self](const auto& outcome) {
      if (finish_step(self, outcome)) self.set_note("");
    });
    if (auto* maker = maker_for(self)) {
      return maker->remove_network(self.own()->placement().id(),
                                   drivers::deadline_in(task_runner::driver_deadline), done);
    }
    work<void>(
        self, [handle = own_handle(self)] { return drivers::remove_network_namespace(handle); },
        done);
  }

  std::shared_ptr<const drivers::cni> networks_;
  bool busy_ = false;
  instant retry_at_;
  std::string trouble_;
  int failed_attachings_ = 0;
  int failed_detachings_ = 0;
};

}  // namespace

attendant_factory network_attendants(std::shared_ptr<const drivers::cni> networks) {
  return [networks = std::move(networks)] { return std::make_unique<connector>(networks); };
}

}  // namespace troupe::client
