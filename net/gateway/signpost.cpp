#include "net/gateway/signpost.hpp"

#include "net/cluster/membership.hpp"
#include "net/rpc/switchboard.hpp"
#include "net/rpc/uplink.hpp"

namespace troupe::gateway {
namespace {

// A leader that has handed over still answers what it holds. One that is frozen never will.
constexpr duration last_leader_patience = std::chrono::seconds(2);

}  // namespace

void signpost::find_leader() {
  auto address = agent_.journal->leader_address();
  if (address == agent_.config.advertise().rpc()) address.clear();
  std::unique_lock lock(mutex_);
  if (address == (leader_ ? leader_->server().address() : "")) return;
  const auto channel = address.empty() ? nullptr : wire_.connect(address);
  const auto last =
      std::exchange(leader_, channel ? std::make_shared<rpc::courier>(channel) : nullptr);
  lock.unlock();
  agent_.switchboard->relay_to(channel);
  if (!last) return;
  last->abandon_reads();
  agent_.timers->after(last_leader_patience, [last] { last->abandon(); });
}

std::shared_ptr<rpc::courier> signpost::leader() const {
  const std::scoped_lock lock(mutex_);
  return leader_;
}

std::shared_ptr<rpc::courier> signpost::region(const std::string& name) {
  const auto known = agent_.members->servers_of(name);
  if (known.empty()) return nullptr;
  const std::scoped_lock lock(mutex_);
  auto& chosen = regions_[name];
  if (!chosen || std::ranges::count(known, chosen->server().address()) == 0) {
    chosen =
        std::make_shared<rpc::courier>(wire_.connect(known[turns_[name] % known.size()], name));
  }
  return chosen;
}

void signpost::pass_over(const std::string& region, const rpc::courier& failed) {
  const std::scoped_lock lock(mutex_);
  if (regions_[region].get() != &failed) return;
  regions_.erase(region);
  ++turns_[region];
}

std::shared_ptr<rpc::courier> signpost::server(const std::string& address) const {
  return std::make_shared<rpc::courier>(wire_.connect(address));
}

// In these two the token is taken first, so that whoever sets the flag and then counts misses none.
signpost::token signpost::begin_write() {
  auto taken = writes_;
  return holds_ > 0 ? nullptr : taken;
}

signpost::token signpost::begin_forwarded() {
  auto taken = forwarded_;
  return leaving_ ? nullptr : taken;
}

void signpost::leave() {
  leaving_ = true;
  agent_.changes.wake_all();
  if (agent_.switchboard != nullptr) agent_.switchboard->turn_away();
  if (agent_.uplink != nullptr) agent_.uplink->abandon_reads();
  std::unique_lock lock(mutex_);
  auto all = regions_;
  all.emplace("", leader_);
  lock.unlock();
  for (const auto& [name, each] : all) {
    if (each) each->abandon_reads();
  }
}

}  // namespace troupe::gateway
