#include "net/gateway/view.hpp"

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "net/gateway/access/admission.hpp"
#include "net/gateway/rendering.hpp"
#include "net/gateway/routing.hpp"
#include "net/gateway/signpost.hpp"
#include "spec/text/duration.hpp"
#include "state/store/restored.hpp"

namespace troupe::gateway {
namespace {

using namespace std::chrono_literals;

constexpr duration default_wait = 5min;
constexpr duration max_wait = 10min;

http::fields read_headers(const call& asked, std::uint64_t index) {
  const auto& agent = asked.agent;
  const bool follows = !agent.leader->leading();
  const bool known = !follows || !agent.journal->leader_address().empty();
  const duration silence = follows ? agent.journal->since_leader_contact() : 0s;
  http::fields headers;
  headers.reserve(5);
  headers.emplace_back("X-Nomad-Index", std::to_string(index));
  headers.emplace_back("X-Nomad-KnownLeader", known ? "true" : "false");
  headers.emplace_back("X-Nomad-LastContact",
                       std::to_string(std::min<duration>(silence, 24h * 365) / 1ms));
  return headers;
}

// All that decides what a reply says, and nothing of when it is given.
std::string cache_key(const call& asked) {
  std::string key = visibility_key(asked).append(1, '\0').append(asked.path());
  for (const auto& [name, value] : asked.query) {
    if (name == "index" || name == "wait" || name == "stale") continue;
    key.append(1, '\0').append(name).append(1, '\0').append(value);
  }
  return key;
}

void send(const call& asked, const reply_cache::entry& rendered) {
  auto headers = read_headers(asked, rendered.index);
  if (!rendered.next_token.empty()) headers.emplace_back("X-Nomad-NextToken", rendered.next_token);
  asked.reply_json(rendered.json, std::move(headers));
}

void answer(call& asked, const view& seen, std::uint64_t store_index, bool reusable) {
  reply_cache::entry rendered;
  try {
    rendered = rendering_of(asked, seen, store_index, reusable);
  } catch (const refusal& refused) {
    const auto give = [out = asked.out, why = error{refused.kind, refused.what()},
                       headers = read_headers(asked, seen.index)] {
      out->send_error(why, headers);
    };
    if (refused.kind != fault::not_found || !ask_leader_instead(asked, give)) give();
    return;
  }
  send(asked, rendered);
}

duration wait_of(const call& asked) {
  const auto& given = asked.text("wait");
  if (given.empty()) return default_wait;
  const auto parsed = spec::parse_duration(given);
  if (!parsed) refuse(fault::invalid, "?wait: {}", parsed.error().message);
  return *parsed <= 0s ? default_wait : std::min(*parsed, max_wait);
}

// Its timer keeps it alive.
class waiter : public std::enable_shared_from_this<waiter> {
 public:
  waiter(std::shared_ptr<call> asked, reader read, bool reusable, std::uint64_t known)
      : call_(std::move(asked)), read_(read), reusable_(reusable), known_(known) {}

  void start(const std::vector<topic>& topics, duration patience, std::uint64_t looked_at) {
    auto& agent = call_->agent;
    {
      const std::scoped_lock lock(mutex_);
      timer_ = agent.timers->after(patience, [self = shared_from_this()] { self->expire(); });
      subscription_ = agent.changes.add(topics, [weak = weak_from_this()] {
        if (const auto self = weak.lock()) self->wake();
      });
    }
    call_->out->on_gone([weak = weak_from_this(), &agent] {
      agent.workers.post([weak] {
        if (const auto self = weak.lock()) self->abandon();
      });
    });
    // A change may have come between the first look and the subscription.
    if (agent.store->read().index() != looked_at || !may_wait(*call_)) wake();
  }

 private:
  void wake() {
    if (woken_.exchange(true)) return;
    call_->on_worker([self = shared_from_this()](call&) { self->look(false); });
  }

  void expire() {
    call_->on_worker([self = shared_from_this()](call&) { self->look(true); });
  }

  void look(bool last) {
    const std::scoped_lock lock(mutex_);
    if (finished_) return;
    woken_ = false;
    const auto records = call_->agent.store->read();
    try {
      check_still_admitted(*call_, records);
      const auto seen = view_of(*call_, read_, records);
      if (seen.index <= known_ && !last && may_wait(*call_)) return;
      finish();
      answer(*call_, seen, records.index(), reusable_);
    } catch (...) {
      finish();
      throw;
    }
  }

  void abandon() {
    const std::scoped_lock lock(mutex_);
    finish();
  }

  void finish() {
    if (std::exchange(finished_, true)) return;
    call_->agent.changes.remove(subscription_);
    call_->agent.timers->cancel(timer_);
  }

  const std::shared_ptr<call> call_;
  const reader read_;
  const bool reusable_;
  const std::uint64_t known_;
  std::atomic<bool> woken_ = false;
  std::mutex mutex_;
  runtime::timer_id timer_;
  std::uint64_t subscription_ = 0;
  bool finished_ = false;
};

}  // namespace

// A restored record has its old index, though it is news to whoever has seen a later one.
view view_of(const call& asked, reader read, const state::snapshot& records) {
  auto seen = read(asked, records);
  seen.index = std::max(seen.index, state::restored_at(records));
  return seen;
}

reply_cache::entry rendering_of(const call& asked, const view& seen, std::uint64_t store_index,
                                bool reusable) {
  const auto key = reusable ? cache_key(asked) : "";
  auto rendered = reusable ? asked.agent.replies.find(key) : std::nullopt;
  if (!rendered || rendered->index != seen.index) {
    auto [json, next_token] = seen.render();
    if (reusable) json.shrink_to_fit();
    rendered = {seen.index, 0, std::make_shared<const std::string>(std::move(json)),
                std::move(next_token)};
  }
  rendered->checked_at = store_index;
  if (reusable) asked.agent.replies.keep(key, *rendered);
  return std::move(*rendered);
}

bool may_wait(const call& asked) {
  return !asked.agent.routing->leaving() && (asked.is_stale || asked.agent.leader->leading());
}

void serve_view(call& asked, reader read, bool reusable) {
  const auto known = asked.number("index").value_or(0);
  const auto patience = wait_of(asked);
  std::vector<topic> topics;
  std::uint64_t looked_at = 0;
  {
    const auto records = asked.agent.store->read();
    // What its path names may have come into being since it was admitted.
    if (asked.chosen->has_id) check_still_admitted(asked, records);
    const auto seen = view_of(asked, read, records);
    looked_at = records.index();
    if (seen.index > known) return answer(asked, seen, looked_at, reusable);
    topics = seen.topics;
  }
  std::make_shared<waiter>(asked.shared_from_this(), read, reusable, known)
      ->start(topics, patience, looked_at);
}

bool serve_unchanged(const call& asked) {
  if (asked.query.contains("index") || asked.query.contains("wait") ||
      asked.query.contains("pretty"))
    return false;
  const auto kept = asked.agent.replies.find(cache_key(asked));
  if (!kept || kept->checked_at != asked.agent.store->read().index()) return false;
  send(asked, *kept);
  return true;
}

}  // namespace troupe::gateway
