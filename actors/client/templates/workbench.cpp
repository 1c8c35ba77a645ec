#include "actors/client/templates/workbench.hpp"

#include <algorithm>

#include "actors/client/premises.hpp"
#include "drivers/host/interfaces.hpp"
#include "spec/template/env_file.hpp"
#include "spec/text/words.hpp"

namespace troupe::client::templates {
namespace {

using origin = dependency::origin;
using templating::value;

constexpr std::size_t max_dependencies = 2000;
constexpr std::string_view kept_path = "secrets/.leases";

std::string remedy_for_absence(const dependency& needed) {
  if (needed.from == origin::file) return "Have an artifact or another task make that file.";
  if (needed.from == origin::vault) return "Write that secret to Vault.";
  if (needed.from == origin::consul) return "Write it with `consul kv put`.";
  constexpr std::string_view of_one = "var/";
  const auto path = needed.path.starts_with(of_one) ? needed.path.substr(of_one.size()) : "PATH";
  return fmt::format("Write it with `troupe var put{} {} KEY=VALUE`.",
                     spec::namespace_flag(needed.query.at("namespace")), spec::for_shell(path));
}

std::string remedy_for_trouble(const dependency& needed, const commission& given) {
  if (needed.from == origin::nomad) {
    return given.task_token.empty()
               ? ""
               : "If it is denied, attach a policy to the job with `troupe acl policy apply -job`.";
  }
  if (needed.from == origin::consul) {
    return fmt::format(
        "Check that Consul runs, and the address and token in the node's consul block.{}",
        needed.path.starts_with("health/service/")
            ? R"( A service with provider = "nomad" is read with nomadService.)"
            : "");
  }
  return given.vault.token.empty()
             ? "Add a vault block to the task."
             : "Check that Vault is unsealed, and that the task's policies allow this path.";
}

}  // namespace

// One rendering of one template.
class workbench::pass final : public templating::surroundings {
 public:
  pass(workbench& bench, const commission& given, const task_files& files,
       const drivers::variables& environment)
      : bench_(bench), given_(given), files_(files), environment_(environment) {
    const auto& config = bench.home_.configured.agent.client().templates();
    nomad_namespace = given.context.placement->namespace_();
    nomad_region = given.context.region;
    denied.assign(config.function_denylist().begin(), config.function_denylist().end());
    denied.insert(denied.end(), config.function_blacklist().begin(),
                  config.function_blacklist().end());
  }

  // Of the environment only tokens count as inputs. The rest is fixed for a running task.
  std::optional<std::string> variable(const std::string& name) override {
    if (given_.context.provided.contains(name))
      inputs += digest_of(given_.context.provided.at(name));
    if (const auto found = environment_.find(name); found != environment_.end())
      return found->second;
    const std::string reference = fmt::format("${{{}}}", name);
    std::string text = drivers::interpolate(reference, given_.context, {});
    if (text == reference) return {};
    return text;
  }

  std::vector<templating::interface_address> interfaces() override {
    if (!interfaces_) interfaces_ = drivers::interface_addresses();
    return *interfaces_;
  }

  std::optional<bool> has_builtin_services() override {
    if (given_.builtin_services) return given_.builtin_services;
    add({"services", "and the servers have not yet said where those are registered", "", false});
    return {};
  }

  // It sees each dependency in one state throughout.
  std::optional<value> read(const dependency& needed) override {
    const auto parts = spec::split(needed.path, "/");
    if (needed.from != origin::file && std::ranges::count(parts, "..") != 0) {
      templating::reject(R"(a path must not hold "..")");
    }
    const std::string key =
        needed.name + target_of(needed.path, needed.query) + needed.written.value_or("");
    if (const auto known = seen_.find({key, needed.shape}); known != seen_.end())
      return known->second;
    if (seen_.size() == max_dependencies) {
      templating::reject("the template reads more than the limit of {} things", max_dependencies);
    }
    return seen_[{key, needed.shape}] =
               needed.from == origin::file ? read_file(needed) : read_watched(needed);
  }

  void lack(const dependency& needed) override {
    add({needed.name, "which does not exist", remedy_for_absence(needed), true});
  }

  std::vector<templates::lack> lacking;
  std::string inputs;
  bool reads_files = false;

 private:
  void add(templates::lack found) {
    if (std::ranges::count(lacking, found.name, &templates::lack::name) == 0) {
      lacking.push_back(std::move(found));
    }
  }

  value read_file(const dependency& needed) {
    reads_files = true;
    const auto text = files_.read(needed.path);
    if (!text && text.error().kind != fault::not_found)
      templating::reject("{}", text.error().message);
    inputs += digest_of(text.value_or(""));
    return text ? value(*text) : value();
  }

  // A write could hold what stands in for something that is missing, so it waits its turn.
  std::optional<value> read_watched(const dependency& needed) {
    const news found = bench_.consult(needed, given_, !needed.written || lacking.empty());
    const bool is_troubled =
        !found.trouble.empty() && (!found.latest || found.latest->body.empty());
    if (found.latest && !is_troubled) {
      inputs += found.latest->digest + ',';
      return found.latest->seen_as(needed);
    }
    const std::string source = bench_.sources_->name_of(needed.from);
    add({needed.name,
         is_troubled ? fmt::format("and cannot get it from {}: {}", source, found.trouble)
                     : fmt::format("and has no answer yet from {}", source),
         remedy_for_trouble(needed, given_), is_troubled});
    return {};
  }

  workbench& bench_;
  const commission& given_;
  const task_files& files_;
  const drivers::variables& environment_;
  std::optional<std::vector<templating::interface_address>> interfaces_;
  std::map<std::pair<std::string, decltype(dependency::shape)>, std::optional<value>> seen_;
};

news workbench::consult(const dependency& needed, const commission& given, bool may_begin) {
  const bool is_secret = needed.from == origin::vault;
  std::string key =
      fmt::format("{}{}", static_cast<int>(needed.from), target_of(needed.path, needed.query));
  if (is_secret) key = digest_of(fmt::format("{} {} {}", token_, key, needed.written.value_or("")));
  const auto token = needed.from == origin::nomad ? given.task_token : "";
  key += token;
  auto known = subscriptions_.find(key);
  if (known == subscriptions_.end()) {
    if (!may_begin) return {};
    const auto kept = kept_.secrets().find(key);
    const auto watched =
        is_secret ? sources_->vault_watch(needed, given.vault,
                                          kept != kept_.secrets().end() ? &kept->second : nullptr)
                  : sources_->shared_watch(needed, token);
    if (!watched) return {.trouble = watched.error().message};
    known =
        subscriptions_
            .emplace(key, subscribed{std::make_unique<subscription>(*watched, changed_), is_secret})
            .first;
  }
  known->second.is_used = true;
  return known->second.open->latest();
}

survey workbench::render(const commission& given, const std::set<int>& rendered) {
  const task_files files(home_, given.context);
  if (!given.vault.token.empty() && !std::exchange(has_loaded_kept_, true) &&
      !kept_.ParseFromString(files.read(kept_path).value_or(""))) {
    kept_.Clear();
  }
  // Leases end with their token.
  if (std::exchange(token_, given.vault.token) != given.vault.token) {
    std::erase_if(subscriptions_, [](const auto& each) { return each.second.is_secret; });
  }
  for (auto& each : subscriptions_) each.second.is_used = false;

  survey made;
  const auto environment = drivers::task_environment(given.context, {});
  const auto& all = given.context.task->templates();
  for (int place = 0; place < all.size(); ++place) {
    const pb::Template& file = all[place];
    const bool is_settled = file.once() || (file.data().empty() && !files.read(file.source()));
    if (rendered.contains(place) && is_settled) continue;
    made.drafts[place] = render(given, files, environment, place, made);
  }

  // A secret that is passed over only because something else is missing keeps its lease.
  const bool is_complete = std::ranges::all_of(
      made.drafts, [](const auto& each) { return each.second.lacking.empty(); });
  std::erase_if(subscriptions_, [&](const auto& each) {
    return !each.second.is_used && (is_complete || !each.second.is_secret);
  });
  keep_secrets(files, is_complete);
  return made;
}

draft workbench::render(const commission& given, const task_files& files,
                        const drivers::variables& environment, int place, survey& made) {
  const pb::Template& file = given.context.task->templates(place);
  const auto source = file.data().empty() ? files.read(file.source()) : file.data();
  if (!source) return {.error = "source: " + source.error().message};
  const auto parsed = templating::parse(
      *source,
      {.name = file.destination(), .left = file.left_delimiter(), .right = file.right_delimiter()});
  if (!parsed) return {.error = parsed.error().message};

  pass around(*this, given, files, environment);
  auto text = templating::render(
      **parsed, {}, around,
      file.error_on_missing_key() ? templating::missing_key::error : templating::missing_key::zero);
  made.reads_files = made.reads_files || around.reads_files;
  if (!around.lacking.empty()) return {.lacking = std::move(around.lacking)};

  // The allocation's ID keeps one guess from being tried against every task's digests.
  const std::string& salt = given.context.placement->id();
  draft done{.inputs = digest_of(salt + *source + around.inputs)};
  if (!text) {
    done.error = text.error().message;
  } else if (const auto entries = templating::parse_env_file(file.env() ? *text : ""); !entries) {
    done.error = fmt::format("{}: {}", file.destination(), entries.error().message);
  } else {
    done.output = digest_of(salt + *text);
    done.text = std::move(*text);
  }
  return done;
}

// So that a restart of the client does not give the task new credentials.
void workbench::keep_secrets(const task_files& files, bool is_complete) {
  bool has_changed = false;
  auto& kept = *kept_.mutable_secrets();
  for (auto each = kept.begin(); is_complete && each != kept.end();) {
    const bool is_stale = !subscriptions_.contains(each->first);
    has_changed = has_changed || is_stale;
    each = is_stale ? kept.erase(each) : std::next(each);
  }
  for (const auto& [key, each] : subscriptions_) {
    const auto found = each.is_secret ? each.open->latest().latest : nullptr;
    if (!found || found->obtained_at == instant() || kept[key].reply() == found->body) continue;
    kept[key].set_reply(found->body);
    kept[key].set_obtained_at(to_nanos(found->obtained_at));
    has_changed = true;
  }
  if (!has_changed) return;
  if (const auto written = files.write_private(kept_path, kept_.SerializeAsString()); !written) {
    spdlog::warn("a task's leases will not outlast this client: {}", written.error().message);
  }
}

drivers::variables environment_in(const task_files& files, const pb::Task& task) {
  drivers::variables all;
  for (const pb::Template& file : task.templates()) {
    if (!file.env()) continue;
    // It was sound when it was written, and only a task that has its environment can change it.
    const auto entries = files.read_destination(file).and_then(templating::parse_env_file);
    for (const auto& [name, text] : entries.value_or(drivers::variables())) all[name] = text;
  }
  return all;
}

}  // namespace troupe::client::templates
