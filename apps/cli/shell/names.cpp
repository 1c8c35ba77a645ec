// Asks the agent for the names that an argument may have.
#include <google/protobuf/struct.pb.h>
#include <array>

#include "apps/cli/lookup.hpp"
#include "apps/cli/shell/shell.hpp"
#include "net/services.pb.h"
#include "spec/text/words.hpp"

namespace troupe::cli {
namespace {

using google::protobuf::Struct;

constexpr std::string_view most_names = "200";

struct source {
  std::string_view placeholders;
  const char* path;
  const char* name;  // These two are keys in a row.
  const char* about;
};

constexpr auto sources = std::to_array<source>({
    {"job subject", "/jobs", "ID", "Status"},
    {"allocation subject", "/allocations", "ID", "Name"},
    {"node subject", "/nodes", "ID", "Name"},
    {"deployment subject", "/deployments", "ID", "JobID"},
    {"evaluation subject", "/evaluations", "ID", "JobID"},
    {"namespace", "/namespaces", "Name", "Description"},
    {"pool", "/node/pools", "Name", "Description"},
    {"policy", "/acl/policies", "Name", "Description"},
    {"variable variable-prefix", "/vars", "Path", ""},
});

std::string text_in(const Struct& row, const char* key) {
  const auto found = row.fields().find(key);
  return found == row.fields().end() ? "" : found->second.string_value();
}

void add_listed(context& call, const source& from, const std::string& start,
                std::vector<candidate>& found) {
  query parameters{{"prefix", start}, {"per_page", std::string(most_names)}};
  // Thousands of children would hide all other jobs. They come once their parent has been typed.
  if (&from == &sources.front() && start.find('/') == std::string::npos) {
    parameters.emplace("filter", R"(ParentID == "")");
  }
  // A bearer may see some kinds of subject and not others.
  constexpr unsigned forbidden = 403;
  const auto reply = call.agent().allowing(forbidden, {"GET", from.path, std::move(parameters)});
  if (reply.status == forbidden) return;
  for (const auto& row : decode_list<Struct>(reply)) {
    found.push_back({text_in(row, from.name), text_in(row, from.about)});
  }
  // Or the shell would fill in what only this page has in common.
  if (!reply.next_token.empty()) found.push_back({start, "and more"});
}

}  // namespace

std::vector<candidate> names_for(context& call, std::string_view placeholder,
                                 const std::string& start) {
  std::vector<candidate> found;
  // As in `alloc logs -job`.
  if (placeholder == "allocation" && call.args.text("job") == "true") placeholder = "job";
  // With nothing to go by, the IDs of everything would be no help.
  if (placeholder == "subject" && start.empty()) placeholder = "job";
  for (const auto& each : sources) {
    if (spec::is_one_of(placeholder, each.placeholders)) add_listed(call, each, start, found);
  }
  if (placeholder == "task") {
    const auto allocation = chosen_allocation(call);
    for (const auto& [name, state] : allocation.task_states()) found.push_back({name});
  }
  if (placeholder == "service") {
    for (const auto& space : call.agent().list<pb::NamespaceServices>("/services")) {
      for (const auto& each : space.services()) found.push_back({each.service_name()});
    }
  }
  return found;
}

}  // namespace troupe::cli
