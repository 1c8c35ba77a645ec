#include "actors/client/credentials/keeper.hpp"

#include <google/protobuf/util/message_differencer.h>
#include <spdlog/spdlog.h>

#include "actors/client/launch.hpp"
#include "actors/client/premises.hpp"
#include "actors/keyring/node_token.hpp"
#include "spec/text/words.hpp"
#include "state/json/codec.hpp"

namespace troupe::client {
namespace {

using namespace std::chrono_literals;

constexpr duration first_pause = 100ms;
constexpr duration longest_pause = 5s;

result<> write_files(const premises& home, const entry& own, const pb::Task& task,
                     const std::map<std::string, std::string>& wanted) {
  const auto context = context_of(home, own, task);
  const auto owner = drivers::owner_of(context, home.policy);
  if (!owner) return fail(owner);
  const auto folder = home.allocations.enter(own.placement().id() + '/' + task.name());
  if (!folder) return fail(folder);
  // Who an image runs as is not known here. The folder above keeps the host's other users out.
  const mode_t mode = context.isolated == drivers::isolation::image ? 0644 : 0600;
  for (const auto& [path, content] : wanted) {
    if (auto written = folder->replace(path, content, mode, *owner); !written) return written;
  }
  return {};
}

result<pb::Credential> credential_in(const result<drivers::http::response>& reply) {
  if (!reply) return fail(fault::unavailable, "no server answers: {}", reply.error().message);
  if (reply->status != 200) {
    return fail(reply->status == 400 ? fault::invalid : fault::unavailable, "{}",
                spec::trim(reply->body));
  }
  pb::Credential given;
  if (!json::decode(reply->body, given) || given.token().empty()) {
    return fail(fault::unavailable, "the servers' reply holds no token");
  }
  return given;
}

}  // namespace

void token_keeper::look(post& self) {
  pb::HeldCredentials noted;
  noted.ParseFromString(self.note());
  if (!std::exchange(is_loaded_, true)) held_ = noted;
  tend(self);
  if (!google::protobuf::util::MessageDifferencer::Equals(noted, held_)) {
    self.set_note(held_.SerializeAsString());
  }
}

token_keeper::token* token_keeper::valid(post& self, const std::string& name) {
  const auto found = held_.mutable_by_name()->find(name);
  if (found == held_.by_name().end()) return nullptr;
  if (const auto end = found->second.expires_at(); end != 0) {
    if (from_nanos(end) <= self.now()) return nullptr;
    self.wake_by(from_nanos(end));
  }
  return &found->second;
}

bool token_keeper::is_due(post& self, const token& kept) {
  if (kept.due_at() == 0) return false;
  if (from_nanos(kept.due_at()) <= self.now()) return true;
  self.wake_by(from_nanos(kept.due_at()));
  return false;
}

token_keeper::token& token_keeper::keep(const std::string& name, const pb::Credential& given,
                                        instant asked_at) {
  const bool replaces = held_.by_name().contains(name);
  auto& kept = (*held_.mutable_by_name())[name] = {};
  kept.set_token(given.token());
  kept.set_renewable(given.renewable());
  kept.set_first_ttl(given.ttl());
  kept.set_change_owed(replaces);
  if (given.ttl() > 0) extend(kept, duration(given.ttl()), asked_at);
  return kept;
}

void token_keeper::extend(token& kept, duration ttl, instant asked_at) {
  kept.set_due_at(to_nanos(later(asked_at, ttl.count() / 2)));
  kept.set_expires_at(to_nanos(later(asked_at, ttl.count())));
}

bool token_keeper::may_ask(post& self) {
  if (is_asking_) return false;
  if (self.now() < ask_at_) self.wake_by(ask_at_);
  return is_asking_ = self.now() >= ask_at_;
}

void token_keeper::succeeded() {
  is_asking_ = false;
  pause_ = {};
  trouble_.clear();
}

void token_keeper::failed(post& self, const std::string& why) {
  is_asking_ = false;
  pause_ = std::clamp(2 * pause_, first_pause, longest_pause);
  ask_at_ = self.now() + pause_;
  trouble_ = why;
}

void token_keeper::wait_for(post& self, const std::string& need, const std::string& remedy) {
  self.wait_for({.reason = trouble_.empty() ? need : need + ": " + trouble_, .remedy = remedy});
}

void token_keeper::ask_servers(post& self, const std::string& what, const std::string& identity,
                               std::function<void(result<pb::Credential>)> then) {
  auto& home = self.home();
  pb::CredentialRequest asked;
  asked.set_node_secret(home.node.load()->secret_id());
  asked.set_task(self.task()->name());
  asked.set_identity(identity);
  home.servers->send(
      {.method = "PUT",
       .target = fmt::format("/v1/allocation/{}/{}", self.own()->placement().id(), what),
       .headers = {{"X-Nomad-Token", keyring::node_token(*home.node.load())}},
       .body = json::encode(asked)},
      self.ending(),
      [then = self.later<result<pb::Credential>>(std::move(then))](const auto& reply) {
        then(credential_in(reply));
      });
}

bool token_keeper::deliver(post& self, const files& wanted) {
  const auto run = self.run();
  const auto& record = self.own()->task(self.task()->name()).record();
  // A run from before the machine restarted is over, and its secrets/ is no longer in memory.
  const bool is_over =
      record.step() != pb::STEP_PREPARING && record.boot_id() != self.home().boot_id;
  if (wanted.empty() || is_over) return true;
  is_stale_ = written_run_ != run || written_ != wanted;
  if (is_stale_ && !is_writing_ && self.now() < write_at_) {
    self.wake_by(write_at_);
  } else if (is_stale_ && !std::exchange(is_writing_, true)) {
    const auto then = self.later<result<>>([this, &self, run, wanted](const result<>& outcome) {
      is_writing_ = false;
      const auto& task = self.task()->name();
      if (outcome) {
        written_run_ = run;
        written_ = wanted;
      } else if (run == self.run() && self.task_step() == pb::STEP_PREPARING) {
        self.fail({.message = outcome.error().message, .recoverable = true});
      } else {
        // A task that runs is better off with an old file than stopped.
        spdlog::warn("a token of task {:?} in {} cannot be written: {}", task,
                     self.own()->placement().id(), outcome.error().message);
        write_at_ = self.now() + longest_pause;
      }
    });
    auto& home = self.home();
    home.setups.post(self.own()->placement().id(),
                     [&home, own = self.own(), task = self.task(), wanted, then] {
                       then(write_files(home, *own, *task, wanted));
                     });
  }
  if (written_run_ == run) return true;
  self.wait_for({.reason = "its tokens are being written"});
  return false;
}

void token_keeper::announce(post& self, token& kept, const std::string& mode,
                            const std::string& signal, const std::string& reason) const {
  if (is_stale_ || !kept.change_owed()) return;
  kept.set_change_owed(false);
  if (mode != "restart" && mode != "signal") return;
  pb::LocalDemand asked;
  asked.set_kind(mode == "restart" ? pb::DEMAND_RESTART : pb::DEMAND_SIGNAL);
  asked.set_signal(signal);
  asked.set_reason(reason);
  self.demand(self.task()->name(), std::move(asked));
}

}  // namespace troupe::client
