#include "actors/access/logic.hpp"
#include "actors/leader/namespace_gate.hpp"
#include "actors/leader/tree.hpp"
#include "actors/runtime/supervise.hpp"

namespace troupe::access {
namespace {

template <class Record>
void load(const state::snapshot& stored, table<Record>& into) {
  stored.scan<Record>({}, [&](const auto& row) {
    auto record = row.parse();
    into.emplace_hint(into.end(), key_of(*record), record);
    return true;
  });
}

class shell final : public runtime::shell<command> {
 public:
  explicit shell(leader::tree_ptr owner) : tree_(std::move(owner)) {}

  void start(runtime::context& self) override {
    {
      const auto stored = tree_->records.read();
      load(stored, registry_.namespaces);
      load(stored, registry_.policies);
      load(stored, registry_.roles);
      load(stored, registry_.tokens);
      registry_.bootstrapped = stored.find_by_id<pb::AclBootstrap>("acl");
    }
    for (const auto& [name, space] : registry_.namespaces) tree_->namespaces->open(name);
    perform(self, establish(registry_, around(self)));
  }

  void receive(runtime::context& self, command& order) override {
    perform(self, decide(registry_, &order, around(self)));
  }

  void timer_fired(runtime::context& self) override {
    perform(self, decide(registry_, nullptr, around(self)));
  }

 private:
  situation around(runtime::context& self) const {
    return {tree_->config, self.now(), self.random(), [this](const std::string& name) {
              return tree_->namespaces->close(name, tree_->records);
            }};
  }

  // The lock keeps whatever enters a new namespace behind it in the log.
  void perform(runtime::context& self, runtime::step decided) {
    std::vector<std::string> deleted;
    auto held = tree_->lock();
    for (const auto& fact : decided.change.facts()) {
      const auto* space = std::get_if<state::shared<pb::Namespace>>(&fact.value);
      if (space == nullptr) continue;
      fact.erased ? deleted.push_back((*space)->name()) : tree_->namespaces->open((*space)->name());
    }
    tree_->commit(self, decided, nullptr, std::move(held));
    for (const auto& name : deleted) collect_jobs_of(name);
  }

  // So that whoever makes a namespace of that name next finds no dead jobs in it.
  void collect_jobs_of(const std::string& space) const {
    tree_->records.read().scan<pb::JobHead>({.space = space}, [&](const auto& row) {
      tree_->jobs->send(job::key_of(state::job_of(*row.parse())), job::collect{.force = true});
      return true;
    });
  }

  leader::tree_ptr tree_;
  registry registry_;
};

}  // namespace
}  // namespace troupe::access

namespace troupe::leader {

directory_ptr<access::command> supervise_access(const tree_ptr& owner) {
  return runtime::supervise<access::command>(
      owner->actors, owner->supervision_of("access"),
      [owner] { return std::make_unique<access::shell>(owner); });
}

}  // namespace troupe::leader
