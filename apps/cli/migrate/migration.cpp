#include "apps/cli/migrate/migration.hpp"

#include <google/protobuf/empty.pb.h>
#include <google/protobuf/util/message_differencer.h>
#include <array>
#include <atomic>
#include <future>

#include "net/api.pb.h"
#include "spec/text/words.hpp"

namespace troupe::cli::migrate {
namespace {

using namespace std::chrono_literals;

// Enough to hide a distant source, and to let writes share disk syncs.
constexpr std::size_t most_connections = 8;

struct uncopied {
  std::string_view kind;
  const char* path;
  const char* type;
  std::string_view reason;
};

constexpr std::string_view no_sign_on = "Troupe has no single sign-on";
constexpr std::array uncopied_kinds{
    uncopied{"ACL token", "/acl/tokens", "", "make new ones, with the same policies and roles"},
    uncopied{"auth method", "/acl/auth-methods", "", no_sign_on},
    uncopied{"binding rule", "/acl/binding-rules", "", no_sign_on},
    uncopied{"CSI volume", "/volumes", "csi", "Troupe has only host volumes"},
    uncopied{"dynamic host volume", "/volumes", "host", "declare each in its client's config"},
    uncopied{"quota", "/quotas", "", "Troupe has none"},
    uncopied{"Sentinel rule", "/sentinel/policies", "", "Troupe has none"},
};

void settle(object& each, report::Outcome outcome, const failure& why) {
  each.set_outcome(outcome);
  each.clear_stopped();
  each.clear_details();
  for (const auto line : spec::split(why.what(), "\n")) {
    if (!line.empty()) each.add_details(std::string(line));
  }
}

void attempt(object& each, const std::function<void()>& work) {
  try {
    work();
  } catch (const refusal& why) {
    settle(each, report::REFUSED, why);
  } catch (const unreadable& why) {
    settle(each, report::UNREADABLE, why);
  }
}

object named(std::string_view what, const place& where) {
  object made;
  made.set_kind(std::string(what));
  made.set_namespace_(where.space);
  made.set_name(where.name);
  return made;
}

// Returns how much of the source is in sight.
sight check_clusters(migration& run) {
  const auto& asked = run.asked;
  if (!run.clusters.to.is_troupe()) {
    throw failure("The agent at {} is not Troupe. -address or NOMAD_ADDR names where to copy to.",
                  asked.to.address);
  }
  if (asked.from.address == asked.to.address && asked.from.region == asked.to.region) {
    throw failure("-from and -address name the same agent");
  }
  const sight theirs = run.clusters.from.token_sight();
  const sight ours = run.clusters.to.token_sight();
  run.troupe_has_acls = ours != sight::all_without_acls;
  if (ours == sight::part && asked.jobs.empty()) {
    throw failure("Give a management token of Troupe's with -token or NOMAD_TOKEN");
  }
  if (theirs != sight::all_without_acls && !run.troupe_has_acls && !asked.without_acls) {
    constexpr std::string_view exposed =
        "The source has ACLs and Troupe has none, so anyone could read the copied variables and "
        "jobs. Turn on Troupe's ACLs, or give -without-acls.";
    if (!asked.dry_run) throw failure("{}", exposed);
    run.done.add_warnings(std::string(exposed));
  }
  return theirs;
}

void list_spaces(migration& run) {
  const auto& only = run.asked.only_space;
  run.clusters.from.each_of<pb::Namespace>("/namespaces", {}, [&](pb::Namespace& space) {
    if (only.empty() || space.name() == only) run.spaces[space.name()] = space;
  });
  if (run.spaces.empty()) {
    throw failure("The source shows no namespace{}. Check -from-token.",
                  only.empty() ? "" : fmt::format(" {:?}", only));
  }
  if (!only.empty()) {
    run.done.add_warnings(fmt::format(
        "Of the variables and jobs, only those in namespace {:?} were looked at.", only));
  }
}

// A source answers with an error for a kind that it does not have.
void count_leftovers(migration& run) {
  for (const auto& each : uncopied_kinds) {
    const auto reply = run.clusters.from.ask(each.path, {{"type", each.type}, {"namespace", "*"}});
    if (reply.status / 100 != 2 || reply.body.empty()) continue;
    run.leave(each.kind, std::ssize(decode_list<google::protobuf::Empty>(reply)), each.reason);
  }
}

void compare_schedulers(migration& run) {
  const auto settings_of = [](cluster& side) {
    const auto reply = side.ask("/operator/scheduler/configuration");
    if (reply.status / 100 != 2) return std::optional<pb::SchedulerConfig>();
    auto config = decode<pb::SchedulerConfigReply>(reply).scheduler_config();
    // An operator may well pause the source while moving.
    config.clear_pause_eval_broker();
    config.clear_reject_job_registration();
    config.clear_create_index();
    config.clear_modify_index();
    return std::optional(config);
  };
  const auto theirs = settings_of(run.clusters.from);
  const auto ours = settings_of(run.clusters.to);
  if (theirs && ours && !google::protobuf::util::MessageDifferencer::Equivalent(*theirs, *ours)) {
    run.leave("scheduler configuration", 1,
              "Troupe's differs: see `operator scheduler get-config` on both");
  }
}

bool is_in_troupe(const object& each) { return each.outcome() < report::DIFFERS; }

// Returns whether the source has shown all that was asked for.
bool copy_everything(migration& run) {
  const sight seen = check_clusters(run);
  if (!run.asked.jobs.empty()) {
    copy_jobs(run);
    return true;
  }
  list_spaces(run);
  if (seen == sight::part) {
    run.done.add_warnings(
        "-from-token is not a management token. The source hides what a token may not see, so "
        "there may be more than is listed here.");
  }
  copy_namespaces(run);
  copy_pools(run);
  if (seen != sight::all_without_acls) copy_policies_and_roles(run);
  copy_variables(run);
  copy_jobs(run);
  count_leftovers(run);
  compare_schedulers(run);
  return seen != sight::part;
}

}  // namespace

void migration::copy_all(std::string_view what, const std::vector<place>& places,
                         const copier& copy) {
  std::vector<std::optional<object>> finished(places.size());
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> count = 0;
  const auto work = [&] {
    try {
      ends own(asked);
      for (auto at = next++; at < places.size(); at = next++, ++count) {
        object each = named(what, places[at]);
        attempt(each, [&] { copy(*this, own, each); });
        finished[at] = std::move(each);
      }
    } catch (...) {
      next = places.size();
      throw;
    }
  };
  std::vector<std::future<void>> workers(std::min(most_connections, places.size()));
  for (auto& worker : workers) worker = std::async(std::launch::async, work);
  for (const auto& worker : workers) {
    while (worker.wait_for(200ms) != std::future_status::ready)
      progress_(what, count, places.size());
  }
  for (auto& each : finished) {
    if (!each) continue;
    if (asked.dry_run && each->outcome() == report::COPIED) imagined_[what].insert(each->name());
    *done.add_objects() = std::move(*each);
  }
  for (auto& worker : workers) worker.get();
}

void migration::listing(std::string_view what, const std::string& space,
                        const std::function<void()>& list) {
  object all = named(what, {space, "*"});
  attempt(all, list);
  if (!is_in_troupe(all)) *done.add_objects() = std::move(all);
}

void migration::leave(std::string_view what, std::int64_t count, std::string_view reason) {
  if (count == 0) return;
  auto& left = *done.add_not_copied();
  left.set_kind(std::string(what));
  left.set_count(count);
  left.set_reason(std::string(reason));
}

bool migration::is_imagined(std::string_view what, const std::string& name) const {
  const auto names = imagined_.find(what);
  return names != imagined_.end() && names->second.contains(name);
}

report carry_out(const choices& asked, migration::watcher progress) {
  migration run(asked, std::move(progress));
  run.done.set_dry_run(asked.dry_run);
  try {
    const bool saw_all = copy_everything(run);
    run.done.set_complete(saw_all && std::ranges::all_of(run.done.objects(), is_in_troupe));
  } catch (const failure& problem) {
    run.done.set_error(problem.what());
  }
  return std::move(run.done);
}

std::optional<std::string> decode_settings(std::string_view text, google::protobuf::Message& into) {
  const auto strict = json::decode(text, into, json::unknown_keys::refuse);
  if (strict) return std::nullopt;
  into.Clear();
  // The codec's message goes on to quote the value, which may be a secret.
  const auto setting = spec::split(strict.error().message, ": ").front();
  if (!json::decode(text, into)) throw unreadable("the source's reply is not valid at {}", setting);
  return fmt::format("{} is not supported", setting);
}

}  // namespace troupe::cli::migrate
