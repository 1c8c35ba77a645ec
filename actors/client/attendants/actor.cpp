#include <algorithm>

#include "actors/client/attendants/stage.hpp"
#include "actors/client/premises.hpp"
#include "actors/runtime/supervise.hpp"
#include "state/base/utf8.hpp"

namespace troupe::client {
namespace {

constexpr duration recheck_delay = std::chrono::seconds(5);
// A task runner that is down for long must not make the ledger grow.
constexpr int max_open_demands = 64;

void add_demand(entry& own, const std::string& task, pb::LocalDemand asked) {
  auto& known = own.tasks[task];
  auto all = std::make_shared<pb::LocalDemands>(known.demands());
  if (all->open_size() >= max_open_demands && asked.kind() == pb::DEMAND_NOTE) return;
  all->set_last_number(all->last_number() + 1);
  asked.set_number(all->last_number());
  asked.set_reason(mend_utf8(asked.reason()));
  *all->add_open() = std::move(asked);
  known.stored_demands = std::move(all);
}

class shell final : public runtime::shell<errand>, post {
 public:
  shell(std::shared_ptr<premises> home, duty kind, std::unique_ptr<attendant> hired)
      : home_(std::move(home)), kind_(kind), attendant_(std::move(hired)) {}
  shell(const shell&) = delete;
  shell& operator=(const shell&) = delete;
  ~shell() override { ending_.request_stop(); }

  void start(runtime::context& self) override {
    self_ = &self;
    number_ = self.random().next();
    const auto slash = self.key().find('/');
    allocation_ = self.key().substr(0, slash);
    if (slash != std::string::npos) task_name_ = self.key().substr(slash + 1);
    note_key_ = fmt::format("{}/{}", name_of(kind_), task_name_);
    turn(nullptr);
  }

  void receive(runtime::context& /*self*/, errand& given) override {
    turn(given.attendant == number_ ? given.then : nullptr);
  }
  void timer_fired(runtime::context& /*self*/) override { turn(nullptr); }

  runtime::standing glance() const override {
    if (standing_.released) return {"released"};
    if (standing_.failed) return {"failed"};
    if (standing_.waiting) return {"waiting", "its work", standing_.waiting->since};
    return {standing_.ready ? "ready" : "idle"};
  }

 private:
  bool is_for_node() const { return kind_ < duty::network; }

  const provisions& provisions_in(const entry& own) const {
    return task_name_.empty() ? own.provided : own.task(task_name_).provided;
  }

  void turn(const std::function<void()>& first) {
    if (!is_for_node() && !load()) {
      self_->retire();
      return;
    }
    due_.reset();
    if (first) first();
    const auto waited = std::exchange(standing_.waiting, std::nullopt);
    if (wanted() == stage::serve) standing_.ready = false;
    attendant_->look(*this);
    if (standing_.waiting) {
      keep_since(standing_.waiting, waited, now());
      wake_by(now() + recheck_delay);
    }
    if (!is_for_node()) save();
    for (auto& then : std::exchange(awaiting_disk_, {}))
      home_->book->sync(later<>(std::move(then)));
    self_->wake_at(due_);
    if (standing_.released) self_->retire();
  }

  bool load() {
    own_ = home_->book->find(allocation_);
    if (!own_) return false;
    task_ = task_name_.empty() ? nullptr : own_->find_task(task_name_);
    standing_ = provision_of(provisions_in(*own_), kind_);
    if (task_ != nullptr && standing_.run != run()) {
      standing_.run = run();
      standing_.ready = false;
      standing_.failed.reset();
    }
    standing_.released = false;
    note_ = own_->note(note_key_);
    return task_name_.empty() || task_ != nullptr;
  }

  void save() {
    const bool is_changed = standing_ != provision_of(provisions_in(*own_), kind_);
    const bool has_new_note = note_ != own_->note(note_key_);
    const auto demands = std::exchange(demands_, {});
    const auto changes = std::exchange(changes_, {});
    // A new attendant tells everyone, in case the one before it failed before it could.
    const bool tell_all = std::exchange(is_new_, false) || is_changed;
    if (!tell_all && !has_new_note && demands.empty() && changes.empty()) return;

    home_->book->update(allocation_, [&](entry& own) {
      (task_ == nullptr ? own.provided : own.tasks[task_name_].provided)[kind_] = standing_;
      if (has_new_note) own.set_note(note_key_, note_);
      for (const auto& [task, asked] : demands) add_demand(own, task, asked);
      for (const auto& change : changes) change(own);
    });
    for (const auto& [task, asked] : demands) tell_task(task);
    if (tell_all && task_ != nullptr) {
      tell_task(task_name_);
      for (const auto other : duties_for(*task_)) {
        if (other > kind_) home_->attendants.send(other, self_->key(), {});
      }
    }
    if (!own_->finished() && (!changes.empty() || (tell_all && task_ == nullptr))) {
      home_->allocation_runners->send(allocation_, allocation_runner::look{});
    }
    if (has_new_note) home_->tell_coordinator(coordinator::entry_changed{allocation_});
  }

  void tell_task(const std::string& name) {
    if (own_->task(name).record().step() == pb::STEP_DEAD) return;
    home_->task_runners->send(task_runner::key_of(allocation_, name), task_runner::look{});
  }

  premises& home() const override { return *home_; }
  instant now() const override { return self_->now(); }
  void wake_by(instant due) override { bring_forward(due_, due); }
  std::stop_token ending() const override { return ending_.get_token(); }
  const shared<entry>& own() const override { return own_; }
  const pb::Task* task() const override { return task_; }
  std::uint64_t run() const override { return own_->task(task_name_).record().run(); }
  const std::string& note() const override { return note_; }
  void set_note(std::string bytes) override { note_ = std::move(bytes); }

  stage wanted() const override {
    if (is_for_node()) return stage::serve;
    const auto asked = task_ != nullptr ? stage_of(*own_, *task_, kind_) : stage_of(*own_);
    return asked == stage::serve && standing_.failed ? stage::hold : asked;
  }

  void wait_for(wait reason) override {
    reason.task = task_name_;
    if (reason.until && *reason.until > now()) wake_by(*reason.until);
    standing_.waiting = std::move(reason);
  }

  void ready(drivers::variables environment, drivers::variables tokens) override {
    standing_.ready = true;
    standing_.environment = std::move(environment);
    standing_.tokens = std::move(tokens);
  }

  void fail(setback why) override {
    if (standing_.failed) return;
    pb::LocalDemand ending;
    ending.set_kind(why.recoverable ? pb::DEMAND_RESTART_AS_FAILURE : pb::DEMAND_FAIL);
    ending.set_event_type(why.event_type);
    ending.set_reason(why.message);
    if (task_ == nullptr) {
      ending.set_kind(pb::DEMAND_FAIL);
      for (const auto& name : own_->task_names()) demand(name, ending);
    } else if (own_->task(task_name_).record().step() != pb::STEP_PREPARING) {
      demand(task_name_, ending);
    }
    standing_.ready = false;
    standing_.failed = std::move(why);
  }

  void released() override {
    standing_ = {.run = standing_.run, .released = true};
    note_.clear();
  }

  void once_durable(std::function<void()> then) override {
    awaiting_disk_.push_back(std::move(then));
  }

  void demand(const std::string& task, pb::LocalDemand asked) override {
    asked.set_run(own_->task(task).record().run());
    demands_.emplace_back(task, std::move(asked));
  }

  void publish(std::function<void(entry&)> change) override {
    changes_.push_back(std::move(change));
  }

  std::function<void(std::function<void()>)> courier() const override {
    return [to = home_->attendants.directory_for(kind_), key = self_->key(), number = number_,
            ended = ending()](std::function<void()> then) {
      if (!ended.stop_requested()) to->send(key, {.attendant = number, .then = std::move(then)});
    };
  }

  std::shared_ptr<premises> home_;
  duty kind_;
  runtime::context* self_ = nullptr;
  std::uint64_t number_ = 0;
  std::string allocation_;
  std::string task_name_;
  std::string note_key_;
  bool is_new_ = true;
  std::stop_source ending_;

  // For one turn.
  shared<entry> own_;
  const pb::Task* task_ = nullptr;
  provision standing_;
  std::string note_;
  std::optional<instant> due_;
  std::vector<std::pair<std::string, pb::LocalDemand>> demands_;
  std::vector<std::function<void(entry&)>> changes_;
  std::vector<std::function<void()>> awaiting_disk_;

  std::unique_ptr<attendant> attendant_;
};

}  // namespace

void staff::hire(const std::shared_ptr<premises>& home, duty kind, attendant_factory make) {
  directories_[kind] = runtime::supervise<errand>(
      home->system, {.kind = std::string(name_of(kind))},
      [weak = std::weak_ptr(home), kind, make = std::move(make)] {
        return std::make_unique<shell>(std::shared_ptr<premises>(weak), kind, make());
      });
}

}  // namespace troupe::client
