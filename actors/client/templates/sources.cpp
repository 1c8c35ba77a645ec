#include "actors/client/templates/sources.hpp"

#include "actors/client/premises.hpp"
#include "spec/text/words.hpp"

namespace troupe::client::templates {
namespace {

using namespace std::chrono_literals;
using origin = dependency::origin;

// Well under the idle limits of the proxies and firewalls that may lie on the way.
constexpr duration usual_block = 1min;
constexpr duration answer_patience = 15s;
constexpr duration least_interval = 50ms;
// For the few of Consul's endpoints that cannot block.
constexpr duration poll_interval = 15s;

class blocking_watch final : public watch {
 public:
  blocking_watch(runtime::system& system, std::shared_ptr<drivers::http::peer> peer,
                 dependency needed, const std::string& token, duration block)
      : watch(system, std::move(peer)), needed_(std::move(needed)), block_(block) {
    if (!token.empty()) headers_.emplace_back("X-Nomad-Token", token);
  }

  void ask() override {
    auto query = needed_.query;
    duration timeout = answer_patience;
    if (index_) {
      query["index"] = std::to_string(std::max<std::uint64_t>(*index_, 1));
      query["wait"] = fmt::format("{}ms", block_ / 1ms);
      timeout += block_ + block_ / 16;  // They add up to so much, to spread their replies.
    }
    send({.target = target_of(needed_.path, query), .headers = headers_, .timeout = timeout},
         [this, began = now()](const reply& answer) { take(answer, began); });
  }

 private:
  void take(const reply& answer, instant began) {
    index_.reset();
    if (!answer || (answer->status != 200 && answer->status != 404)) {
      complain(answer
                   ? fmt::format("{} ({})", spec::trim(answer->body.substr(0, 200)), answer->status)
                   : answer.error().message);
      ask_again_soon();
      return;
    }
    answered();
    const std::string body = answer->status == 200 ? answer->body : "";
    publish(std::make_shared<reading>(body, digest_of(body)));
    const auto header =
        answer->headers.find(needed_.from == origin::consul ? "x-consul-index" : "x-nomad-index");
    if (header != answer->headers.end())
      index_ = spec::parse_integer<std::uint64_t>(header->second);
    ask_at(std::min(began, now()) + (index_ ? least_interval : poll_interval));
  }

  const dependency needed_;
  const duration block_;
  std::vector<std::pair<std::string, std::string>> headers_;
  std::optional<std::uint64_t> index_;
};

}  // namespace

result<std::shared_ptr<watch>> sources::shared_watch(const dependency& needed,
                                                     const std::string& token) {
  const auto& peer = needed.from == origin::consul ? home_.consul.agent : home_.servers;
  if (!peer) return fail(fault::unavailable, "this node's config names none");
  const duration block(home_.configured.agent.client().templates().block_query_wait());

  std::unique_lock lock(mutex_);
  if (shared_.size() >= sweep_at_) {
    std::erase_if(shared_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = (2 * shared_.size()) + 16;
  }
  auto& known = shared_[{needed.from, target_of(needed.path, needed.query), token}];
  if (auto running = known.lock()) return running;
  const std::shared_ptr<watch> made = std::make_shared<blocking_watch>(
      home_.system, peer, needed, token,
      block > duration::zero() ? std::min<duration>(block, 10min) : usual_block);
  known = made;
  lock.unlock();
  made->ask();
  return made;
}

result<std::shared_ptr<watch>> sources::vault_watch(const dependency& needed,
                                                    const vault_access& access,
                                                    const pb::KeptSecrets::Secret* kept) {
  if (access.token.empty())
    return fail(fault::forbidden, "the task has no vault block, so no token");
  std::unique_lock lock(mutex_);
  if (!vault_) {
    auto found = drivers::vault::connect(home_.web, home_.configured.agent.vault());
    if (!found) return fail(found);
    vault_ = std::move(*found);
  }
  auto made = make_vault_watch(home_.system, vault_->peer, needed, access, kept);
  lock.unlock();
  made->ask();
  return made;
}

std::string sources::name_of(origin from) {
  if (from == origin::nomad) return "the servers";
  if (from == origin::consul)
    return home_.consul.agent ? "Consul at " + home_.consul.address : "Consul";
  const std::scoped_lock lock(mutex_);
  return vault_ ? "Vault at " + vault_->address : "Vault";
}

}  // namespace troupe::client::templates
