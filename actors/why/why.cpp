#include "actors/why/why.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "actors/why/inquiry.hpp"

namespace troupe::why {
namespace {

constexpr std::size_t explained_siblings = 3;
constexpr std::size_t listed_matches = 10;
constexpr std::array<std::string_view, 5> kind_names{"job", "allocation", "evaluation",
                                                     "deployment", "node"};

template <class Record>
void find_matches(const state::snapshot& records, const state::range& wanted, kind is,
                  const sight& asker, std::vector<subject>& found) {
  records.scan<Record>(wanted, [&](const auto& row) {
    const auto record = row.parse();
    if constexpr (!std::is_same_v<Record, pb::Node>) {
      if (!asker.sees_jobs(record->namespace_())) return true;
    }
    if constexpr (std::is_same_v<Record, pb::JobHead>) {
      if (!record->purged()) found.push_back({is, record->namespace_(), record->id()});
    } else {
      found.push_back({.is = is, .id = record->id()});
    }
    return found.size() <= listed_matches;
  });
}

std::vector<subject> nodes_named(const state::snapshot& records, const std::string& name) {
  std::vector<subject> found;
  records.scan<pb::Node>({}, [&](const auto& row) {
    if (row.bytes.find(name) == std::string_view::npos) return true;
    const auto node = row.parse();
    if (node->name() == name) found.push_back({.is = kind::node, .id = node->id()});
    return true;
  });
  return found;
}

bool waits(const pb::Reason& reason) {
  return !reason.wait().empty() || std::ranges::any_of(reason.causes(), waits);
}

// The subject, and the last two links of its first chain. The root causes are named together.
std::string summarize(const pb::Reason& top) {
  std::vector<std::string> links{top.text()};
  for (const auto* link = &top; !link->causes().empty(); link = &link->causes(0)) {
    std::vector<std::string_view> together{link->causes(0).text()};
    const auto is_root = [](const pb::Reason& one) { return one.causes().empty(); };
    for (int next = 1; next < std::min(link->causes_size(), 3); ++next) {
      const auto& other = link->causes(next);
      if (is_root(link->causes(0)) && other.kind().empty()) together.emplace_back(other.text());
    }
    links.push_back(fmt::to_string(fmt::join(together, " and ")));
  }
  if (links.size() > 3) links.erase(links.begin() + 1, links.end() - 2);
  auto sentence = fmt::format("{}.", fmt::join(links, ", because "));
  sentence[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(sentence[0])));
  return sentence;
}

std::optional<pb::Reason> explain_subject(inquiry& asking, const subject& asked) {
  const auto& records = asking.records;
  if (asked.is == kind::job) {
    const auto& file = asking.file_on({asked.space, asked.id});
    if (file.head) return explain_job(asking, file);
  } else if (asked.is == kind::allocation) {
    if (auto found = records.find_by_id<pb::Placement>(asked.id)) {
      return explain_allocation(asking, records.with_observation(std::move(found)));
    }
  } else if (asked.is == kind::evaluation) {
    if (const auto found = records.find_by_id<pb::Evaluation>(asked.id)) {
      return explain_evaluation(asking, *found);
    }
  } else if (asked.is == kind::deployment) {
    if (const auto found = records.find_by_id<pb::Deployment>(asked.id)) {
      return explain_deployment(asking, *found);
    }
  } else if (const auto found = records.find_by_id<pb::Node>(asked.id)) {
    return explain_node(asking, *found);
  }
  return std::nullopt;
}

}  // namespace

const pb::TaskGroup& dossier::group(const std::string& name) const {
  const auto* found = state::find_group(job(), name);
  return found != nullptr ? *found : pb::TaskGroup::default_instance();
}

const dossier& inquiry::file_on(const state::job_key& job) {
  const auto [place, is_new] = files_.try_emplace(job);
  auto& file = place->second;
  if (!is_new) return file;
  file.key = job;
  file.head = records.find<pb::JobHead>(job);
  if (!file.head) return file;
  file.version = records.find<pb::JobVersion>(job, file.head->revision());
  if (const auto& id = file.head->latest_deployment_id(); !id.empty()) {
    file.deployment = records.find<pb::Deployment>(job, id);
  }
  file.allocations = records.allocations_of(job);
  std::ranges::stable_sort(file.allocations, {}, [](const state::allocation& one) {
    return std::pair(std::string_view(one.placement->task_group()), one.placement->index());
  });
  file.open_evaluations = records.all_of<pb::Evaluation>(job);
  std::erase_if(file.open_evaluations, [](auto& one) { return state::finished(one->status()); });
  return file;
}

void inquiry::blame_actor(pb::Reason& reason, std::string_view kind, const std::string& key) const {
  const auto wrong = heard.trouble ? heard.trouble(kind, key) : std::nullopt;
  if (!wrong) return;
  add_cause(reason, say("actor", key,
                        {.wait = "actor",
                         .text = fmt::format("the {} actor {}", kind, *wrong),
                         .ends = "the actor runs again",
                         .remedy = "See it in `troupe console`, and read the server's log."}));
}

pb::Reason say(std::string_view kind, const std::string& id, saying said) {
  pb::Reason reason;
  reason.set_kind(std::string(kind));
  reason.set_id(id);
  reason.set_wait(std::string(said.wait));
  reason.set_text(std::move(said.text));
  reason.set_since(said.since);
  reason.set_deadline(said.deadline);
  reason.set_ends(std::move(said.ends));
  reason.set_remedy(std::move(said.remedy));
  return reason;
}

void add_causes(pb::Reason& effect, const members& all,
                const std::function<pb::Reason(const state::allocation&)>& explain_one) {
  const auto shown = std::min(all.size(), explained_siblings);
  for (const auto* member : std::span(all).first(shown)) add_cause(effect, explain_one(*member));
  if (shown == all.size()) return;
  const auto rest = static_cast<std::int64_t>(all.size() - shown);
  add_cause(effect, say("allocation", "",
                        {.text = counted(rest, "more allocation is", "more allocations are") +
                                 " not shown"}));
}

std::string counted(std::int64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

result<subject> find_subject(const state::snapshot& records,
                             const std::optional<std::string>& space, const std::string& prefix,
                             std::string_view only, const sight& asker) {
  if (prefix.empty()) return fail(fault::invalid, "give an ID, or its start");
  if (!only.empty() && std::ranges::count(kind_names, only) == 0) {
    return fail(fault::invalid, "the kind {:?} is not one of: {}", only,
                fmt::join(kind_names, ", "));
  }
  const auto name_of = [](kind is) { return kind_names.at(static_cast<std::size_t>(is)); };
  const auto wants = [&](kind is) {
    return (only.empty() || only == name_of(is)) && (is != kind::node || asker.sees_nodes);
  };
  const state::range wanted{.space = space, .prefix = prefix};
  std::vector<subject> found;
  if (wants(kind::job)) find_matches<pb::JobHead>(records, wanted, kind::job, asker, found);
  if (std::ranges::count(found, prefix, &subject::id) == 1) {
    return *std::ranges::find(found, prefix, &subject::id);
  }
  if (wants(kind::allocation))
    find_matches<pb::Placement>(records, wanted, kind::allocation, asker, found);
  if (wants(kind::evaluation)) {
    find_matches<pb::Evaluation>(records, wanted, kind::evaluation, asker, found);
  }
  if (wants(kind::deployment)) {
    find_matches<pb::Deployment>(records, wanted, kind::deployment, asker, found);
  }
  if (wants(kind::node))
    find_matches<pb::Node>(records, {.prefix = prefix}, kind::node, asker, found);
  // People know nodes by name, and one such as "c1" is also the start of IDs by chance.
  if (wants(kind::node) && (found.empty() || prefix.size() < state::short_id_size)) {
    if (auto named = nodes_named(records, prefix); !named.empty()) found = std::move(named);
  }

  if (found.size() == 1) return found.front();
  if (found.empty()) {
    return fail(fault::not_found, "no {} has an ID that starts with {:?}{}",
                only.empty() ? "job, allocation, evaluation, deployment or node" : only, prefix,
                space && only != "node" ? fmt::format(" in namespace {:?}", *space) : "");
  }
  std::string listed;
  for (const auto& each : std::span(found).first(std::min(found.size(), listed_matches))) {
    listed += fmt::format("\n  {} {}", name_of(each.is), each.id);
    if (!space && each.is == kind::job) listed += " in namespace " + each.space;
  }
  return fail(fault::invalid, "{:?} is the start of several IDs:{}{}", prefix, listed,
              found.size() > listed_matches ? "\n  and more" : "");
}

result<finding> explain(const state::snapshot& records, const subject& asked,
                        const testimony& heard, instant now, const sight& asker) {
  inquiry asking(records, heard, now, asker);
  auto reason = explain_subject(asking, asked);
  if (!reason) return fail(fault::not_found, "{} has been collected", asked.id);
  finding made{.open = std::move(asking.open)};
  made.explanation.set_summary(summarize(*reason));
  made.explanation.set_waiting(waits(*reason));
  *made.explanation.mutable_reason() = std::move(*reason);
  return made;
}

}  // namespace troupe::why
