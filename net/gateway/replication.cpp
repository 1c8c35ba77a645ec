#include "net/gateway/replication.hpp"

#include <google/protobuf/util/message_differencer.h>
#include <spdlog/spdlog.h>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <set>

#include "net/gateway/gateway.hpp"
#include "net/gateway/resources/access.hpp"
#include "net/rpc/server_peer.hpp"
#include "spec/text/words.hpp"

namespace troupe::gateway {
namespace {

using namespace std::chrono_literals;

constexpr duration leadership_check = 200ms;
constexpr duration first_retry = 100ms;
constexpr duration slowest_retry = 5s;
// Each reply is the whole state, so one that only ends the wait mends whatever has drifted.
constexpr auto usual_wait = 30s;
constexpr auto wait_while_behind = 2s;
constexpr duration reply_allowance = 30s;
constexpr std::size_t largest_reply = std::size_t{256} << 20U;
// The pause after a reply, which holds a stream of changes to 10 MB a second.
constexpr duration pause_per_byte = 100ns;

template <class Record>
std::vector<Record> listed(const google::protobuf::RepeatedPtrField<Record>& records) {
  return {records.begin(), records.end()};
}

// One step runs at a time, on a worker, and each arranges for the next.
class replicator : public std::enable_shared_from_this<replicator> {
 public:
  replicator(context& agent, std::stop_token stop) : agent_(agent), stop_(std::move(stop)) {}

  void ask() {
    if (!agent_.leader->leading()) {
      index_ = 0;
      return ask_after(leadership_check);
    }
    const auto& token = agent_.config.acl().replication_token();
    if (token.empty()) return spdlog::error(waiting, region_, "acl.replication_token is not set");
    const auto term = agent_.journal->last().term;
    if (std::exchange(term_, term) != term) index_ = 0;
    const auto wait = kept_.empty() ? usual_wait : wait_while_behind;
    peer_->send({.target = fmt::format("/v1/acl/replica?region={}&index={}&wait={}s",
                                       boost::urls::encode(region_, boost::urls::unreserved_chars),
                                       index_, wait.count()),
                 .headers = {{"X-Nomad-Token", token}},
                 .timeout = wait + reply_allowance,
                 .max_reply_bytes = largest_reply},
                stop_, then<result<drivers::http::response>>(&replicator::take));
  }

 private:
  static constexpr auto waiting = "replication from region {:?} waits: {}";

  template <class Heard>
  std::function<void(Heard)> then(void (replicator::*step)(const Heard&)) {
    return [self = shared_from_this(), step](Heard heard) {
      if (self->stop_.stop_requested()) return;
      self->agent_.workers.post([self, step, heard = std::move(heard)] { ((*self).*step)(heard); });
    };
  }

  void ask_after(duration pause) {
    agent_.timers->after(pause, [self = shared_from_this()] {
      if (!self->stop_.stop_requested()) self->agent_.workers.post([self] { self->ask(); });
    });
  }

  void wait_because(const std::string& why) {
    if (std::exchange(trouble_, why) != why) spdlog::warn(waiting, region_, why);
    index_ = 0;
    ask_after(std::exchange(retry_, std::min(2 * retry_, slowest_retry)));
  }

  void take(const result<drivers::http::response>& reply) {
    // Another leader may have copied something newer meanwhile.
    if (!agent_.leader->leading() || agent_.journal->last().term != term_) return ask();
    if (!reply) return wait_because(reply.error().message);
    if (reply->status == 403) {
      return wait_because("acl.replication_token is not a management token there");
    }
    if (reply->status != 200) return wait_because(std::string(spec::trim(reply->body)));
    pb::Replica theirs;
    if (const auto read = json::decode(reply->body, theirs); !read) {
      return wait_because("its reply cannot be read");
    }
    const auto index = reply->headers.find("x-nomad-index");
    if (index == reply->headers.end()) return wait_because("its reply has no index");
    index_ = spec::parse_integer<std::uint64_t>(index->second).value_or(0);
    pause_ = pause_per_byte * std::ssize(reply->body);
    copy_pools(theirs);
    copy_ = {listed(theirs.namespaces()), listed(theirs.policies()), listed(theirs.roles()),
             listed(theirs.global_tokens())};
    send_copy();
  }

  void send_copy() {
    agent_.leader->send(access::command{
        copy_,
        runtime::reply<access::outcome>(then<result<access::outcome>>(&replicator::copied))});
  }

  void copied(const result<access::outcome>& done) {
    if (done && done->unfinished) return send_copy();
    copy_ = {};
    if (!done) return wait_because(done.error().message);
    if (!std::exchange(trouble_, "").empty()) {
      spdlog::info("replication from region {:?} has caught up", region_);
    }
    if (std::exchange(kept_, done->kept) != done->kept) {
      for (const auto& why : kept_) {
        spdlog::warn("a deletion in region {:?} waits, because here {}", region_, why);
      }
    }
    retry_ = first_retry;
    ask_after(pause_);
  }

  // What fails here is tried again with the next reply. A pool that is in use here stays.
  void copy_pools(const pb::Replica& theirs) const {
    const auto records = agent_.store->read();
    std::set<std::string> staying{"all", "default"};
    for (auto pool : theirs.node_pools()) {
      if (!staying.insert(pool.name()).second) continue;
      if (const auto own = records.find_by_id<pb::NodePool>(pool.name())) {
        pool.set_create_index(own->create_index());
        pool.set_modify_index(own->modify_index());
        if (google::protobuf::util::MessageDifferencer::Equals(pool, *own)) continue;
      }
      agent_.leader->send(registry::command{registry::put_pool{std::move(pool)}});
    }
    records.scan<pb::NodePool>({}, [&](const auto& row) {
      const auto name = row.parse()->name();
      if (!staying.contains(name) && check_pool_unused(name, records)) {
        agent_.leader->send(registry::command{registry::delete_pool{name}});
      }
      return true;
    });
  }

  context& agent_;
  const std::stop_token stop_;
  const std::string region_ = agent_.leader->configured().authoritative_region;
  const std::shared_ptr<drivers::http::peer> peer_ =
      rpc::make_server_peer(*agent_.timers, make_handler(agent_, source::caller));

  std::uint64_t term_ = 0;
  std::uint64_t index_ = 0;  // The authoritative region's.
  access::mirror copy_;
  duration pause_{};
  duration retry_ = first_retry;
  std::string trouble_;
  std::vector<std::string> kept_;
};

}  // namespace

void replicate(context& agent, std::stop_token stop) {
  if (agent.leader->configured().authoritative_region.empty()) return;
  std::make_shared<replicator>(agent, std::move(stop))->ask();
}

}  // namespace troupe::gateway
