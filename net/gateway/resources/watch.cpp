// /v1/watch: follows several reads over one connection, and sends only what changes in them.
#include <atomic>
#include <ctime>
#include <deque>
#include <mutex>

#include "net/browse.pb.h"
#include "net/gateway/access/admission.hpp"
#include "net/gateway/audit.hpp"
#include "net/gateway/feed.hpp"
#include "net/gateway/gateway.hpp"
#include "net/gateway/rendering.hpp"
#include "net/gateway/route_lists.hpp"
#include "net/gateway/row_changes.hpp"
#include "net/http/outbox.hpp"

namespace troupe::gateway {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

constexpr std::size_t most_views = 16;
constexpr std::size_t largest_body = std::size_t{4} << 20U;
constexpr duration shortest_rest = 250ms;
constexpr duration rest_per_byte = 20us;  // 50 KB a second, for when every row keeps changing.
// A view's rights and the time may have changed with nothing published.
constexpr duration longest_rest = heartbeat_interval / 2;

duration thread_time() {
  timespec spent{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
  return std::chrono::seconds(spent.tv_sec) + std::chrono::nanoseconds(spent.tv_nsec);
}

// When a view that has just cost this much may be looked at again. The costly views of all streams
// take turns, so that however many are open, keeping them fresh takes a fifth of a core.
clock::time_point next_turn(duration cost) {
  constexpr duration trifle = 2ms;
  constexpr int parts_of_a_core = 5;
  static std::mutex mutex;
  static clock::time_point booked_until;
  const auto now = clock::now();
  if (cost <= trifle) return now + shortest_rest;
  const std::scoped_lock lock(mutex);
  booked_until = std::max(booked_until, now) + (cost * parts_of_a_core);
  return std::max(booked_until, now + shortest_rest);
}

// The request that a ?view stands for, made with the stream's token.
std::shared_ptr<call> call_for(const call& stream, const std::string& target) {
  auto made = std::make_shared<call>(stream.agent,
                                     http::request{.method = "GET",
                                                   .target = target,
                                                   .headers = stream.request.headers,
                                                   .sender = stream.request.sender},
                                     nullptr);
  const auto match = all_routes().find("GET", made->path());
  if (match.found == nullptr || match.found->read == nullptr) {
    refuse(fault::invalid, "{:?} cannot be watched: it is no blocking query", made->path());
  }
  made->chosen = match.found;
  made->id = percent_decode(match.id, false);
  made->parse_query();
  const auto& region = made->text("region");
  if (!region.empty() && region != stream.agent.config.region()) {
    refuse(fault::invalid, "a view is in the stream's region: give ?region to /v1/watch itself");
  }
  made->who = stream.who;
  made->is_stale = stream.is_stale;
  return made;
}

class watched_view {
 public:
  watched_view(std::shared_ptr<call> asked, std::size_t number, std::function<void()> wake)
      : call_(std::move(asked)), number_(number), wake_(std::move(wake)) {}
  watched_view(const watched_view&) = delete;
  watched_view& operator=(const watched_view&) = delete;
  ~watched_view() { call_->agent.changes.remove(subscription_); }

  void note_written() { unwritten_ = nullptr; }

  // A line, or nothing if there is no news yet.
  std::string news() {
    if (is_too_large_) return {};
    const auto now = clock::now();
    const bool is_overdue = now - looked_at_ >= longest_rest;
    if (!*touched_ && !is_overdue) return {};
    // While it rests, publishing a change need not think of it.
    call_->agent.changes.remove(std::exchange(subscription_, 0));
    *touched_ = true;
    if (now < turn_) {
      if (!std::exchange(has_alarm_, true)) call_->agent.timers->after(turn_ - now + 1ms, wake_);
      return {};
    }
    const auto began = thread_time();
    auto line = look(is_overdue);
    // The first look is a read like any other, and must not hold up those who are watching.
    const bool is_first = std::exchange(looked_at_, now) == clock::time_point();
    turn_ = next_turn(is_first ? 0s : thread_time() - began);
    if (!is_first) turn_ = std::max(turn_, now + (rest_per_byte * std::ssize(line)));
    has_alarm_ = false;
    return line;
  }

 private:
  void subscribe(std::vector<topic> topics, std::uint64_t store_index) {
    auto& agent = call_->agent;
    *touched_ = false;
    const auto touch = [touched = touched_, wake = wake_] {
      if (!touched->exchange(true)) wake();
    };
    subscription_ = agent.changes.add(std::move(topics), touch);
    // A change may have come between the look and the subscription.
    if (agent.store->read().index() != store_index) touch();
  }

  std::string look(bool is_overdue) {
    pb::ViewUpdate update;
    update.set_view(number_);
    std::vector<topic> topics{table_topic<pb::AclPolicy>(), table_topic<pb::AclRole>(),
                              table_topic<pb::AclToken>()};
    std::uint64_t store_index = 0;
    std::optional<std::string> body;
    try {
      const auto records = call_->agent.store->read();
      update.set_index(store_index = records.index());
      check_still_admitted(*call_, records);
      const auto seen = view_of(*call_, call_->chosen->read, records);
      topics.insert(topics.end(), seen.topics.begin(), seen.topics.end());
      update.set_index(seen.index);
      auto basis = std::pair(seen.index, visibility_key(*call_));
      if (basis != basis_ || (is_overdue && !call_->chosen->is_reusable)) {
        body = changed_body(seen, store_index, update);
        basis_ = std::move(basis);
      }
    } catch (const refusal& refused) {
      basis_.reset();
      sent_ = {};
      update.set_status(http::status_of(refused.kind));
      update.set_error(refused.what());
    }
    if (!is_too_large_) subscribe(std::move(topics), store_index);
    return line_for(update, body);
  }

  std::optional<std::string> changed_body(const view& seen, std::uint64_t store_index,
                                          pb::ViewUpdate& update) {
    auto rendered = rendering_of(*call_, seen, store_index, call_->chosen->is_reusable);
    // For good, or each change would have it rendered in vain.
    is_too_large_ = rendered.json->size() > largest_body;
    if (is_too_large_) {
      refuse(fault::invalid, "a view may be {} MiB: ask for a page", largest_body >> 20U);
    }
    if (std::exchange(next_token_, rendered.next_token) != rendered.next_token) sent_ = {};
    auto body = sent_.abridge(*rendered.json);
    if (body && body->size() > http::outbox::large_bytes) {
      unwritten_ = http::outbox::admit(std::move(rendered.json));
      if (!unwritten_) refuse(fault::overloaded, "{}", http::outbox::refusal);
    }
    update.set_next_token(next_token_);
    return body;
  }

  std::string line_for(const pb::ViewUpdate& update, const std::optional<std::string>& body) {
    const bool is_turn = std::exchange(error_, update.error()) != update.error();
    if (is_turn) audit_view(*call_, body ? 200 : update.status());
    if (!is_turn && !body) return {};
    auto line = json::encode(update);
    if (body) {
      line.pop_back();
      line.append(R"(,"Body":)").append(*body) += '}';
    }
    return line += '\n';
  }

  std::shared_ptr<call> call_;
  std::size_t number_;
  std::function<void()> wake_;
  std::shared_ptr<std::atomic<bool>> touched_ = std::make_shared<std::atomic<bool>>(true);
  std::uint64_t subscription_ = 0;
  clock::time_point looked_at_;
  clock::time_point turn_;
  bool has_alarm_ = false;
  bool is_too_large_ = false;
  std::optional<std::pair<std::uint64_t, std::string>> basis_;  // The last body's index and rights.
  row_changes sent_;
  std::string next_token_;
  std::optional<std::string> error_;  // Of the last line; empty if that had a body.
  http::body unwritten_;              // Counts a large line among those that wait for a reader.
};

void watch(call& asked) {
  const auto targets = asked.all("view");
  if (targets.empty() || targets.size() > most_views) {
    refuse(fault::invalid, "the request needs from 1 to {} of ?view=PATH", most_views);
  }
  std::vector<std::shared_ptr<call>> reads;
  for (const auto& target : targets) reads.push_back(call_for(asked, target));
  const auto open = [&](const std::function<void()>& wake) -> feed::source {
    const auto views = std::make_shared<std::deque<watched_view>>();
    for (const auto& each : reads) views->emplace_back(each, views->size(), wake);
    // The feed keeps the call for as long as its source. One view at a time, so that a costly one
    // does not hold back those before it.
    return [views, &asked, next = std::size_t{0}]() mutable -> feed_piece {
      if (!may_wait(asked)) return {.cuts_off = true};
      for (auto& each : *views) each.note_written();
      for (std::size_t tried = 0; tried < views->size(); ++tried) {
        auto line = views->at(next++ % views->size()).news();
        if (!line.empty()) return {std::move(line)};
      }
      return {};
    };
  };
  serve_feed(asked, {.content_type = "application/json", .heartbeat = "{}\n", .open = open});
}

}  // namespace

void add_watch_routes(route_table& routes) {
  routes.serve(method::get, "/v1/watch", home::server, watch).stale_too();
}

}  // namespace troupe::gateway
