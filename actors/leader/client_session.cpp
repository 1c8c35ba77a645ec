#include "actors/leader/client_session.hpp"

#include <algorithm>
#include <cctype>

#include "actors/registry/logic.hpp"

namespace troupe::leader {
namespace {

constexpr std::size_t longest_id = 64;

bool is_id(const std::string& text) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
  return !text.empty() && text.size() <= longest_id && std::ranges::all_of(text, allowed);
}

result<> check_hello(const pb::ClientMessage& message, const std::string& region) {
  const auto& described = message.node();
  if (!message.region().empty() && message.region() != region) {
    return fail(fault::invalid, "the client is in region {:?}, but this server is in {:?}",
                message.region(), region);
  }
  if (!is_id(described.id())) return fail(fault::invalid, "{:?} is not a node ID", described.id());
  if (described.secret_id().empty()) return fail(fault::invalid, "a node must have a secret");
  if (described.node_pool() == "all") {
    return fail(fault::invalid, "a node cannot name the pool \"all\": every node is in it");
  }
  if (described.node_pool().empty()) return {};
  return registry::check_pool_name(described.node_pool());
}

// Sends the receipts for one message's reports together, when the last has been answered.
class receipts {
 public:
  explicit receipts(std::shared_ptr<outlet> client) : client_(std::move(client)) {}
  receipts(const receipts&) = delete;
  receipts& operator=(const receipts&) = delete;
  ~receipts() { client_->send(std::move(message_)); }

  void add(const std::string& id, std::uint64_t sequence, const result<runtime::receipt>& outcome) {
    if (!outcome) return client_->close(outcome.error());
    const std::lock_guard lock(mutex_);
    auto& receipt = *message_.add_receipts();
    receipt.set_id(id);
    receipt.set_sequence(sequence);
  }

 private:
  std::shared_ptr<outlet> client_;
  std::mutex mutex_;
  pb::ServerMessage message_;
};

void deliver_reports(tree& actors, const std::string& node_id,
                     const std::shared_ptr<outlet>& client,
                     google::protobuf::RepeatedPtrField<pb::Report>& reports) {
  const auto batch = std::make_shared<receipts>(client);
  for (auto& report : reports) {
    const auto id = report.id();
    if (!is_id(id)) continue;
    runtime::reply<runtime::receipt> reply(
        [batch, id, sequence = report.sequence()](const auto& outcome) {
          batch->add(id, sequence, outcome);
        });
    actors.allocations->send(id, allocation::report{node_id, std::move(report), std::move(reply)});
  }
}

runtime::reply<runtime::receipt> closing_on_error(std::shared_ptr<outlet> client) {
  return runtime::reply<runtime::receipt>([client = std::move(client)](const auto& outcome) {
    if (!outcome) client->close(outcome.error());
  });
}

class client_session final : public session {
 public:
  client_session(tree_ptr actors, std::shared_ptr<assignments> feed, client_link link)
      : tree_(std::move(actors)),
        feed_(std::move(feed)),
        client_(std::make_shared<outlet>(std::move(link))) {}

  ~client_session() override {
    client_->detach();
    feed_->unsubscribe(node_id_, *client_);
  }

  void receive(pb::ClientMessage message) override {
    if (!tree_) return client_->close({fault::unavailable, "this server is not the leader"});
    if (message.has_node() && !greet(message)) return;
    // The client may speak for its node only once its secret has been accepted.
    const std::lock_guard lock(standing_->mutex);
    if (standing_->accepted) {
      note_life(message);
      return deliver(tree_, node_id_, client_, message);
    }
    if (node_id_.empty() || standing_->held.size() >= most_held) {
      return client_->close({fault::invalid, "a client must first describe its node"});
    }
    standing_->held.push_back(std::move(message));
  }

 private:
  static constexpr std::size_t most_held = 10'000;

  struct standing {
    std::mutex mutex;
    std::optional<pb::Node> unsent;  // Its first hello, while that waits to be admitted.
    bool accepted = false;
    std::vector<pb::ClientMessage> held;
  };

  // On a busy server a heartbeat can be far behind its client's reports, so those count as well.
  void note_life(const pb::ClientMessage& message) {
    const auto now = tree_->actors.rough_now();
    const bool overdue = now - vouched_at_ > tree_->config.min_heartbeat_ttl / 2;
    if (message.has_heartbeat() || overdue) vouched_at_ = now;
    if (!message.has_heartbeat() && overdue) tree_->nodes->send(node_id_, node::heartbeat{});
  }

  bool greet(pb::ClientMessage& message) {
    auto valid = check_hello(message, tree_->config.region);
    if (valid && !node_id_.empty() && node_id_ != message.node().id()) {
      valid = fail(fault::invalid, "one stream speaks for one node");
    }
    if (!valid) {
      client_->close(valid.error());
      return false;
    }
    const bool first = node_id_.empty();
    node_id_ = message.node().id();
    std::unique_lock lock(standing_->mutex);
    if (!first && !standing_->unsent) {
      tree_->nodes->send(
          node_id_, node::hello{std::move(*message.mutable_node()), closing_on_error(client_)});
      return true;
    }
    standing_->unsent = std::move(*message.mutable_node());
    lock.unlock();
    if (first) feed_->admit(introduction());
    return true;
  }

  std::function<void(turnstile::pass)> introduction() const {
    return [actors = tree_, feed = feed_, id = node_id_, client = client_,
            own = standing_](const turnstile::pass& admitted) {
      runtime::reply<runtime::receipt> reply([=](const auto& outcome) {
        if (!outcome) return client->close(outcome.error());
        feed->subscribe(id, client, admitted);
        const std::lock_guard lock(own->mutex);
        own->accepted = true;
        for (auto& held : std::exchange(own->held, {})) deliver(actors, id, client, held);
      });
      const std::lock_guard lock(own->mutex);
      actors->nodes->send(id,
                          node::hello{std::exchange(own->unsent, {}).value(), std::move(reply)});
    };
  }

  static void deliver(const tree_ptr& actors, const std::string& node_id,
                      const std::shared_ptr<outlet>& client, pb::ClientMessage& message) {
    if (message.reports_size() > 0 && actors->log.saturated()) {
      actors->when_durable([=, reports = std::move(*message.mutable_reports())]() mutable {
        deliver_reports(*actors, node_id, client, reports);
      });
    } else if (message.reports_size() > 0) {
      deliver_reports(*actors, node_id, client, *message.mutable_reports());
    }
    if (message.has_drain()) {
      node::set_drain order{message.drain().strategy(), false, {{"message", "shutting down"}}};
      actors->nodes->send(node_id, node::command{std::move(order), closing_on_error(client)});
    }
    if (!message.has_heartbeat()) return;
    runtime::reply<pb::Welcome> reply([client](result<pb::Welcome> outcome) {
      if (!outcome) return client->close(outcome.error());
      pb::ServerMessage word;
      *word.mutable_welcome() = std::move(*outcome);
      client->send(std::move(word));
    });
    actors->nodes->send(node_id, node::heartbeat{message.heartbeat().ready(), std::move(reply)});
  }

  tree_ptr tree_;
  std::shared_ptr<assignments> feed_;
  std::shared_ptr<outlet> client_;
  std::shared_ptr<standing> standing_ = std::make_shared<standing>();
  std::string node_id_;
  instant vouched_at_;
};

}  // namespace

std::unique_ptr<session> make_session(tree_ptr actors, std::shared_ptr<assignments> feed,
                                      client_link link) {
  return std::make_unique<client_session>(std::move(actors), std::move(feed), std::move(link));
}

}  // namespace troupe::leader
