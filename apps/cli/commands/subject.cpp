// The commands that take an ID of any kind: `status` and `ui`.
#include <spawn.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <cstring>

#include "apps/cli/commands/commands.hpp"
#include "apps/cli/lookup.hpp"
#include "net/api.pb.h"

namespace troupe::cli {
namespace {

// What an ID may name, and where the web UI shows it.
struct kind {
  std::string_view name;
  const google::protobuf::RepeatedPtrField<std::string>* ids;
  int (*show)(context&);
  std::string (*page)(context&, const std::string& prefix);
};

// Without its `ids`.
kind kind_named_by(context& call, const std::string& prefix) {
  pb::SearchRequest request;
  request.set_prefix(prefix);
  request.set_context("all");
  const auto found = decode<pb::SearchReply>(call.agent().put("/search", request)).matches();
  std::vector<kind> kinds{
      {"Jobs", &found.jobs(), job_status,
       [](context& same, const std::string& id) {
         const auto job = find_job(same, id);
         return fmt::format("jobs/{}@{}", escape(job.id()), escape(job.namespace_()));
       }},
      {"Allocations", &found.allocs(), alloc_status,
       [](auto& same, auto& id) { return "allocations/" + find_allocation(same, id).id(); }},
      {"Nodes", &found.nodes(), node_status,
       [](auto& same, auto& id) { return "clients/" + find_node_id(same, id); }},
      {"Evaluations", &found.evals(), eval_status,
       [](auto& same, auto& id) { return "evaluations/" + find_evaluation(same, id).id(); }},
      {"Deployments", &found.deployment(), deployment_status,
       [](auto& same, auto& id) { return "deployments/" + find_deployment(same, id).id(); }}};
  if (std::ranges::count(found.jobs(), prefix) > 0) kinds.resize(1);
  std::erase_if(kinds, [](const kind& each) { return each.ids->empty(); });
  if (kinds.empty()) throw failure(R"(Nothing has an ID that starts with "{}")", prefix);
  if (kinds.size() == 1) return {kinds[0].name, nullptr, kinds[0].show, kinds[0].page};
  std::string choices;
  for (const kind& each : kinds) {
    choices += fmt::format("\n{}:\n{}\n", each.name, joined(*each.ids, ", "));
  }
  throw failure("Multiple matches found for id \"{}\"\n{}", prefix, choices);
}

int status(context& call) {
  if (call.args.operands().empty()) return job_status(call);
  return kind_named_by(call, call.args.operand(0)).show(call);
}

int open_ui(context& call) {
  const auto id = call.args.operand(0);
  const auto given = call.agent().chosen();
  auto url =
      fmt::format("{}/ui/{}", given.address.substr(0, given.address.find_last_not_of('/') + 1),
                  id.empty() ? "" : kind_named_by(call, id).page(call, id));
  std::vector<std::string> choices;
  if (id.empty() && !given.space.empty()) choices.push_back("namespace=" + escape(given.space));
  if (!given.region.empty()) choices.push_back("region=" + escape(given.region));
  if (!choices.empty()) url += "?" + joined(choices, "&");
  if (call.args.on("show-url")) {
    call.out.line("URL for web UI: {}", url);
    return 0;
  }
  call.out.line("Opening URL {:?}", url);
  call.out.flush();
  std::string opener = "xdg-open";
  const std::array<char*, 3> words{opener.data(), url.data(), nullptr};
  // It is not waited for, as it may last for as long as the browser.
  if (const int failed = posix_spawnp(nullptr, words[0], nullptr, nullptr, words.data(), environ)) {
    throw failure("Cannot run xdg-open: {}. Open the URL yourself.", std::strerror(failed));
  }
  return 0;
}

}  // namespace

commands subject_commands() {
  return {
      {"status",
       "[subject]",
       "Show whatever an ID names",
       "It may be a job, allocation, node, evaluation or deployment. With no ID, lists the jobs.",
       {verbose_flag, json_flag},
       status},
      {"ui",
       "[id]",
       "Open the web UI in a browser",
       "With an ID, opens the page of that job, allocation, node, evaluation or deployment.",
       {{"show-url", "", "Print the URL instead."},
        refuse("authenticate", "", "Troupe has no one-time tokens: sign in on the page.")},
       open_ui},
  };
}

}  // namespace troupe::cli
