#include "actors/leader/tree.hpp"
#include "actors/placer/logic.hpp"
#include "actors/runtime/supervise.hpp"

namespace troupe::leader {
namespace {

template <class Record>
void read_all(const state::snapshot& stored, runtime::news& into) {
  stored.scan<Record>({}, [&](const auto& row) {
    into.facts.push_back({row.parse()});
    return true;
  });
}

// News with index 0, which is how the placer knows it from a change.
runtime::news read_books(const state::snapshot& stored) {
  runtime::news all;
  if (auto config = stored.scheduler_config()) all.facts.push_back({std::move(config)});
  read_all<pb::NodePool>(stored, all);
  read_all<pb::Node>(stored, all);
  stored.scan<pb::Placement>({}, [&](const auto& row) {
    auto member = stored.with_observation(row.parse());
    if (!member.finished()) all.facts.push_back({std::move(member.placement)});
    return true;
  });
  return all;
}

class placer_shell final : public runtime::shell<placer::message> {
 public:
  explicit placer_shell(tree_ptr owner) : tree_(std::move(owner)), placer_(tree_->placer_epoch()) {}

  void start(runtime::context& self) override {
    const auto stored = tree_->records.read();
    loaded_index_ = stored.index();
    perform(placer_.decide(read_books(stored), self.random()));
    if (tree_->placer_epoch() == 1) return;
    // The standing demands went with the last placer. Jobs that have no actor yet ask when woken.
    for (const auto& each : tree_->jobs->list()) tree_->jobs->send(each.key, job::room_changed{});
  }

  void receive(runtime::context& self, placer::message& event) override {
    if (!already_loaded(event, loaded_index_)) perform(placer_.decide(event, self.random()));
  }

  void timer_fired(runtime::context& /*self*/) override {}

 private:
  void perform(placer::step decided) {
    for (auto& [key, word] : decided.to_evaluations) {
      std::visit([&, &to = key](auto& each) { tree_->evaluations->send(to, std::move(each)); },
                 word);
    }
    for (const auto& key : decided.woken) tree_->jobs->send(job::key_of(key), job::room_changed{});
  }

  tree_ptr tree_;
  placer::placer placer_;
  std::uint64_t loaded_index_ = 0;
};

}  // namespace

directory_ptr<placer::message> supervise_placer(const tree_ptr& owner) {
  auto policy = owner->supervision_of("placer");
  // No grant of the failed placer commits from here on, so the next one finds all in the store.
  policy.on_failure = [owner](const std::string& /*key*/) { owner->end_placer_epoch(); };
  return runtime::supervise<placer::message>(
      owner->actors, std::move(policy), [owner] { return std::make_unique<placer_shell>(owner); });
}

}  // namespace troupe::leader
