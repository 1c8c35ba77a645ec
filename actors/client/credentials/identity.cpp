#include "actors/client/credentials/credentials.hpp"
#include "actors/client/credentials/keeper.hpp"
#include "spec/job/identities.hpp"

namespace troupe::client {
namespace {

std::string variable_for(const std::string& name) {
  return name == spec::default_identity ? "NOMAD_TOKEN" : "NOMAD_TOKEN_" + name;
}

std::string path_for(const std::string& name, const pb::WorkloadIdentity& block) {
  if (!block.filepath().empty()) return block.filepath();
  return name == spec::default_identity ? "secrets/nomad_token" : "secrets/nomad_" + name + ".jwt";
}

class identity_keeper final : public token_keeper {
  void tend(post& self) override {
    if (self.wanted() == stage::release) {
      held_.Clear();
      return self.released();
    }
    if (self.wanted() == stage::hold) return;

    const auto names = spec::exposed_identities(*self.task());
    // A run that has begun keeps an identity that has expired, and the duties after this go on.
    const bool is_starting = self.task_step() == pb::STEP_PREPARING;
    bool has_all = true;
    for (const auto& name : names) {
      const auto* kept = valid(self, name);
      if ((kept == nullptr || is_due(self, *kept)) && may_ask(self)) fetch(self, name);
      if (kept != nullptr) continue;
      wait_for(self, fmt::format("the servers have not signed its identity {:?}", name), "");
      has_all = has_all && !is_starting && held_.by_name().contains(name);
    }
    if (has_all) provide(self, names);
  }

  void fetch(post& self, const std::string& name) {
    ask_servers(self, "identity", name, [this, &self, name](const result<pb::Credential>& given) {
      if (given) {
        keep(name, *given, self.now());
        return succeeded();
      }
      failed(self, given.error().message);
      if (given.error().kind == fault::invalid) self.fail({.message = given.error().message});
    });
  }

  void provide(post& self, const std::vector<std::string>& names) {
    drivers::variables environment;
    files wanted;
    for (const auto& name : names) {
      const auto& block = *spec::find_identity(*self.task(), name);
      const auto& text = held_.by_name().at(name).token();
      if (block.env()) environment[variable_for(name)] = text;
      if (block.file()) wanted[path_for(name, block)] = text;
    }
    if (!deliver(self, wanted)) return;
    self.ready(std::move(environment), {});
    for (const auto& name : names) {
      const auto& block = *spec::find_identity(*self.task(), name);
      announce(self, held_.mutable_by_name()->at(name), block.change_mode(), block.change_signal(),
               fmt::format("Identity[{}]: new Identity token acquired", name));
    }
  }
};

}  // namespace

std::unique_ptr<attendant> make_identity_attendant() { return std::make_unique<identity_keeper>(); }

}  // namespace troupe::client
