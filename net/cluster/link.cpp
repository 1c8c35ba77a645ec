#include "net/cluster/link.hpp"

#include <spdlog/spdlog.h>
#include <algorithm>
#include <atomic>

#include "actors/runtime/timers.hpp"
#include "net/cluster/cluster.pb.h"
#include "net/rpc/methods.hpp"
#include "state/encoded.hpp"
#include "state/journal/raft.pb.h"

namespace troupe::cluster {
namespace {

using namespace std::chrono_literals;

// Past this much, messages are dropped, and Raft sends them again.
constexpr std::size_t max_backlog_bytes = std::size_t{32} << 20U;
// Between tries at a peer that is down.
constexpr duration shortest_pause = 20ms;
constexpr duration longest_pause = 500ms;
constexpr duration ping_interval = 1s;
constexpr duration sign_interval = 500ms;
constexpr duration silence_limit = 3s;
// One long message holds up every sign of life. This allows for a network of 250 KB/s.
constexpr duration time_per_byte = 4us;
// For a peer that is no member, such as the leader of a server that has just been added.
constexpr duration idle_limit = 1min;

duration now() { return runtime::timers::monotonic_now(); }

}  // namespace

struct link::lane {
  enum class phase : std::uint8_t { dialling, open, ended };

  std::string address;
  phase state = phase::dialling;
  std::shared_ptr<rpc::stream> over;  // Only while it is open.
  std::vector<std::string> waiting;   // For it to open.
  std::atomic<std::size_t> backlog = 0;
  std::optional<std::uint64_t> wrappers_sent;  // The safe's count at the time.
  bool lacks_wrappers = false;

  duration used_at = now();
  duration pinged_at = now();
  duration ended_at{};
  duration pause{};
  std::optional<duration> unanswered_since;
  std::size_t longest_unanswered = 0;
};

// Only the transport's thread uses it, once it is in `inlets_`.
struct link::inlet {
  std::shared_ptr<rpc::stream> over;
  std::uint64_t sender = 0;
  duration signed_at{};
};

void link::attach(state::journal& log, keyring::safe& keys, gate admits) {
  log_ = &log;
  keys_ = &keys;
  own_id_ = log.server_id();
  admits_ = std::move(admits);
}

void link::set_cluster(std::string cluster) {
  const std::scoped_lock lock(mutex_);
  cluster_ = std::move(cluster);
}

void link::send(const std::string& address, std::string message) {
  pb::RaftMessage envelope;
  state::parse_only(message, {pb::RaftMessage::kToFieldNumber}, envelope);
  pb::PeerFrame frame;
  frame.set_journal(std::move(message));
  auto bytes = frame.SerializeAsString();
  const std::scoped_lock lock(mutex_);
  const auto moved = moved_.find(envelope.to());
  const auto way = lane_to(moved == moved_.end() ? address : moved->second);
  if (way->state == lane::phase::ended || way->backlog > max_backlog_bytes) return;
  send_wrappers(way);
  write(way, std::move(bytes));
}

std::shared_ptr<link::lane> link::lane_to(const std::string& address) {
  auto& way = lanes_[address];
  if (!way || (way->state == lane::phase::ended && now() - way->ended_at >= way->pause)) {
    const auto last_pause = way ? way->pause : duration();
    way = std::make_shared<lane>();
    way->pause = std::clamp(last_pause * 2, shortest_pause, longest_pause);
    way->address = address;
    pb::PeerRequest request;
    request.set_cluster(cluster_);
    request.set_from(own_id_);
    slow_.post([this, way, question = request.SerializeAsString()] { dial(way, question); });
  }
  way->used_at = now();
  return way;
}

// The files are few and small, and are read only for a new stream or a new file.
void link::send_wrappers(const std::shared_ptr<lane>& way) {
  if (const auto count = keys_->wrappers_written();
      std::exchange(way->wrappers_sent, count) == count) {
    return;
  }
  const auto files = keys_->wrappers();
  // Consensus must not stop for it, so tend() has it tried again.
  if (!std::exchange(way->lacks_wrappers, !files) && !files) {
    spdlog::error("cannot give {} the keyring's files: {}", way->address, files.error().message);
  }
  if (!files) return;
  for (const auto& [id, bytes] : *files) {
    pb::PeerFrame frame;
    frame.set_wrapper_id(id);
    frame.set_sealed_wrapper(keyring::seal(greeter_.key(), id, bytes));
    write(way, frame.SerializeAsString());
  }
}

void link::write(const std::shared_ptr<lane>& way, std::string frame) {
  const auto size = frame.size();
  way->backlog += size;
  if (way->state != lane::phase::open) return way->waiting.push_back(std::move(frame));
  way->longest_unanswered = std::max(way->longest_unanswered, size);
  way->over->write_bytes(std::move(frame), [way, size] { way->backlog -= size; });
}

// On a channel of its own: one that has failed would wait before it connected again.
void link::dial(const std::shared_ptr<lane>& way, const std::string& question) {
  const auto over = wire_.connect(way->address)->dial(rpc::methods::journal);
  const auto hear = [this, way](const std::string& /*sign*/) {
    const std::scoped_lock lock(mutex_);
    way->unanswered_since.reset();
    if (way->backlog == 0) way->longest_unanswered = 0;
  };
  greeter_.ask(over, question,
               [this, way, over](const result<std::string>& answer) {
                 answer ? opened(way, over) : ended(way, answer.error());
               },
               {.message = hear, .closed = [this, way](const error& why) { ended(way, why); }});
}

void link::opened(const std::shared_ptr<lane>& way, const std::shared_ptr<rpc::stream>& over) {
  const std::scoped_lock lock(mutex_);
  way->state = lane::phase::open;
  way->over = over;
  way->backlog = 0;
  for (auto& frame : std::exchange(way->waiting, {})) write(way, std::move(frame));
}

void link::ended(const std::shared_ptr<lane>& way, const error& why) {
  const std::scoped_lock lock(mutex_);
  if (way->state == lane::phase::open) {
    spdlog::debug("the stream to server {} has ended: {}", way->address, why.message);
    way->pause = {};
  }
  way->ended_at = now();
  way->state = lane::phase::ended;
  way->over.reset();
  way->waiting.clear();
}

void link::tend(const std::vector<std::string>& members,
                std::map<std::uint64_t, std::string> moved) {
  const std::scoped_lock lock(mutex_);
  moved_ = std::move(moved);
  for (const auto& address : members) lane_to(address);
  const auto time = now();
  std::erase_if(lanes_, [&](const auto& entry) {
    return entry.second->state == lane::phase::ended && time - entry.second->used_at > idle_limit;
  });
  for (const auto& [address, way] : lanes_) {
    if (way->state != lane::phase::open) continue;
    const auto allowed =
        silence_limit + time_per_byte * static_cast<std::int64_t>(way->longest_unanswered);
    if (time - way->unanswered_since.value_or(time) > allowed || time - way->used_at > idle_limit) {
      way->over->abort();
    } else if (time - way->pinged_at >= ping_interval) {
      way->pinged_at = time;
      way->unanswered_since = way->unanswered_since.value_or(time);
      if (way->lacks_wrappers) way->wrappers_sent.reset();
      send_wrappers(way);
      write(way, {});
    }
  }
}

void link::accept(const std::shared_ptr<rpc::stream>& over) {
  const auto from = std::make_shared<inlet>(inlet{.over = over});
  const auto admit = [this, from](const std::string& question) -> result<std::string> {
    pb::PeerRequest request;
    if (!request.ParseFromString(question)) return fail(fault::invalid, "malformed request");
    if (const auto admitted = admits_(request.cluster()); !admitted) return fail(admitted);
    const std::scoped_lock lock(mutex_);
    from->sender = request.from();
    // It may be one that was down, and it will want an answer.
    for (const auto& [address, way] : lanes_) way->pause = {};
    if (const auto last = std::exchange(inlets_[from->sender], from)) last->over->abort();
    return {};
  };
  const auto closed = [this, from](const error& /*why*/) {
    {
      const std::scoped_lock lock(mutex_);
      // A stream that has been replaced says nothing of its sender.
      const auto current = inlets_.find(from->sender);
      if (current == inlets_.end() || current->second != from) return;
      inlets_.erase(current);
    }
    log_->peer_hung_up(from->sender);
  };
  greeter_.answer(
      over,
      [this, admit](std::string question, const runtime::reply<std::string>& reply) {
        slow_.post([admit, question = std::move(question), reply] { reply(admit(question)); });
      },
      {.message = [this, from](const auto& bytes) { receive(*from, bytes); }, .closed = closed});
}

void link::receive(inlet& from, const std::string& bytes) {
  pb::PeerFrame frame;
  if (!frame.ParseFromString(bytes)) return from.over->abort();
  if (const auto time = now(); bytes.empty() || time - from.signed_at >= sign_interval) {
    from.signed_at = time;
    from.over->write_bytes({});
  }
  if (!frame.journal().empty()) return log_->receive(std::move(*frame.mutable_journal()));
  if (frame.wrapper_id().empty()) return;
  auto plain = keyring::unseal(greeter_.key(), frame.wrapper_id(), frame.sealed_wrapper());
  if (!plain) return from.over->abort();
  from.over->pause();
  slow_.post([this, over = from.over, id = frame.wrapper_id(), content = std::move(*plain)] {
    const auto adopted = keys_->adopt_wrapper(id, content);
    if (adopted) return over->resume();
    spdlog::error("cannot store the keyring's file {}: {}", id, adopted.error().message);
    over->close(adopted.error());
  });
}

}  // namespace troupe::cluster
