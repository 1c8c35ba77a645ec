#include "actors/leader/tree.hpp"
#include "actors/placer/logic.hpp"
#include "actors/runtime/supervise.hpp"
#include "state/encoded.hpp"

namespace troupe::leader {
namespace {

template <class Record>
void read_all(const state::snapshot& stored, runtime::news& into) {
  stored.scan<Record>({}, [&](const auto& row) {
    into.facts.push_back({row.parse()});
    return true;
  });
}

// Each placement that still holds room, with only what the placer reads of it.
void read_claims(const state::snapshot& stored,
                 const std::function<void(state::shared<pb::Placement>)>& take) {
  // An allocation's two records have the same position, so one pass over each table joins them.
  std::vector<std::string> ended;
  pb::Observation seen;
  stored.scan<pb::Observation>({}, [&](const auto& row) {
    state::parse_only(row.bytes, {pb::Observation::kClientStatusFieldNumber}, seen);
    if (state::finished(seen.client_status())) ended.emplace_back(row.position);
    return true;
  });
  auto next_ended = ended.begin();
  stored.scan<pb::Placement>({}, [&](const auto& row) {
    while (next_ended != ended.end() && *next_ended < row.position) ++next_ended;
    if (next_ended != ended.end() && *next_ended == row.position) return true;
    using field = pb::Placement;
    auto claimed = std::make_shared<pb::Placement>();
    state::parse_only(
        row.bytes,
        {field::kIdFieldNumber, field::kNamespaceFieldNumber, field::kJobIdFieldNumber,
         field::kTaskGroupFieldNumber, field::kPriorityFieldNumber, field::kNodeIdFieldNumber,
         field::kDesiredStatusFieldNumber, field::kResourcesFieldNumber,
         field::kWaitsForFieldNumber},
        *claimed);
    take(std::move(claimed));
    return true;
  });
}

class placer_shell final : public runtime::shell<placer::message> {
 public:
  explicit placer_shell(tree_ptr owner) : tree_(std::move(owner)), placer_(tree_->placer_epoch()) {}

  void start(runtime::context& self) override {
    const auto stored = tree_->records.read();
    loaded_index_ = stored.index();
    load(stored, self.random());
    if (tree_->placer_epoch() == 1) return;
    // The standing demands went with the last placer. Jobs that have no actor yet ask when woken.
    for (const auto& each : tree_->jobs->list()) tree_->jobs->send(each.key, job::room_changed{});
  }

  void receive(runtime::context& self, placer::message& event) override {
    if (!already_loaded(event, loaded_index_)) perform(placer_.decide(event, self.random()));
  }

  void timer_fired(runtime::context& /*self*/) override {}

 private:
  // As news with index 0, which is how the placer knows it from a change.
  void load(const state::snapshot& stored, entropy& random) {
    placer::message part = runtime::news{};
    auto& told = std::get<runtime::news>(part);
    if (auto config = stored.scheduler_config()) told.facts.push_back({std::move(config)});
    read_all<pb::NodePool>(stored, told);
    read_all<pb::Node>(stored, told);
    perform(placer_.decide(part, random));
    read_claims(stored, [&](state::shared<pb::Placement> claimed) {
      told.facts.clear();
      told.facts.push_back({std::move(claimed)});
      perform(placer_.decide(part, random));
    });
  }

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
