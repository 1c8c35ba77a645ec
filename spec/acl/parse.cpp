#include <fmt/ranges.h>
#include <algorithm>
#include <span>

#include "spec/acl/policy.hpp"
#include "spec/hcl/syntax.hpp"
#include "spec/text/words.hpp"

namespace troupe::acl {
namespace {

using namespace can;

constexpr std::size_t max_policy_bytes = std::size_t{1} << 20U;
constexpr std::size_t max_name_bytes = 128;

struct word {
  std::string_view text;
  capabilities meaning;
};
using vocabulary = std::span<const word>;

constexpr capabilities reads_jobs = list_jobs | parse_job | read_job | list_scaling_policies |
                                    read_scaling_policy | read_job_scaling | other;

constexpr auto namespace_policies = std::to_array<word>({
    {"deny", deny},
    {"read", reads_jobs},
    {"write", reads_jobs | submit_job | dispatch_job | read_logs | read_fs | alloc_exec |
                  alloc_lifecycle | scale_job},
    {"scale", list_scaling_policies | read_scaling_policy | read_job_scaling | scale_job},
});
constexpr auto namespace_capabilities = std::to_array<word>({
    {"deny", deny},
    {"list-jobs", list_jobs},
    {"parse-job", parse_job},
    {"read-job", read_job},
    {"submit-job", submit_job},
    {"dispatch-job", dispatch_job},
    {"read-logs", read_logs},
    {"read-fs", read_fs},
    {"alloc-exec", alloc_exec},
    {"alloc-node-exec", alloc_node_exec},
    {"alloc-lifecycle", alloc_lifecycle},
    {"list-scaling-policies", list_scaling_policies},
    {"read-scaling-policy", read_scaling_policy},
    {"read-job-scaling", read_job_scaling},
    {"scale-job", scale_job},
    {"csi-register-plugin", other},
    {"csi-write-volume", other},
    {"csi-read-volume", other},
    {"csi-list-volume", other},
    {"csi-mount-volume", other},
    {"host-volume-create", other},
    {"host-volume-register", other},
    {"host-volume-read", other},
    {"host-volume-write", other},
    {"host-volume-delete", other},
    {"sentinel-override", other},
    {"submit-recommendation", other},
});
constexpr auto variable_capabilities = std::to_array<word>({{"deny", deny},
                                                            {"list", list},
                                                            {"read", read | list},
                                                            {"write", write},
                                                            {"destroy", destroy}});
constexpr auto pool_policies =
    std::to_array<word>({{"deny", deny}, {"read", read}, {"write", read | write | destroy}});
constexpr auto pool_capabilities =
    std::to_array<word>({{"deny", deny}, {"read", read}, {"write", write}, {"delete", destroy}});
constexpr auto volume_capabilities = std::to_array<word>(
    {{"deny", deny}, {"mount-readonly", read}, {"mount-readwrite", read | write}});
constexpr auto plain_policies =
    std::to_array<word>({{"deny", deny}, {"read", read}, {"write", read | write}});
constexpr auto plugin_policies = std::to_array<word>(
    {{"deny", deny}, {"list", list}, {"read", list | read}, {"write", list | read | write}});

struct rule_kind {
  std::string_view block;
  subject about;
  vocabulary policies;
  vocabulary capabilities;  // Only the kinds that take a label have any.
};

constexpr auto top_kinds = std::to_array<rule_kind>({
    {"namespace", subject::space, namespace_policies, namespace_capabilities},
    {"node_pool", subject::node_pool, pool_policies, pool_capabilities},
    {"host_volume", subject::host_volume, plain_policies, volume_capabilities},
    {"node", subject::node, plain_policies, {}},
    {"agent", subject::agent, plain_policies, {}},
    {"operator", subject::operations, plain_policies, {}},
    {"plugin", subject::plugin, plugin_policies, {}},
    {"quota", subject::quota, plain_policies, {}},
});
constexpr rule_kind path_kind{"path", subject::variable, {}, variable_capabilities};

template <class Row>
std::vector<std::string_view> column_of(std::span<const Row> rows, std::string_view Row::* name) {
  std::vector<std::string_view> all;
  for (const auto& each : rows) all.push_back(each.*name);
  return all;
}

capabilities meaning_of(const hcl::value& given, vocabulary words, std::string_view what) {
  const std::string text = given.to_text();
  const auto found = std::ranges::find(words, text, &word::text);
  if (found != words.end()) return found->meaning;
  hcl::reject({}, "{} {:?} is not one of {}", what, text,
              fmt::join(column_of(words, &word::text), ", "));
}

// A block and its label, wherever that was written.
struct rule {
  const hcl::block& written;
  std::string name;
};

void check_name(const rule_kind& kind, const rule& found) {
  const bool is_path = kind.about == subject::variable;
  const std::string_view marks = is_path ? "-_*/~." : "-_*.";
  if (!spec::is_name_with(marks, found.name) || found.name.size() > max_name_bytes) {
    hcl::reject(found.written.where, "{} {:?} must have 1 to {} letters, digits and the marks {}",
                kind.block, found.name, max_name_bytes, fmt::join(marks, " "));
  }
  if (found.name.starts_with('/')) {
    hcl::reject(found.written.where, "the path {:?} matches nothing: no path begins with a slash",
                found.name);
  }
}

class reader {
 public:
  explicit reader(hcl::diagnostics& problems) : problems_(problems) {}

  rights take_policy(const hcl::body& content) {
    report_attributes(content, "a policy");
    const auto known = column_of<rule_kind>(top_kinds, &rule_kind::block);
    for (const auto& each : content.blocks) {
      const auto* kind = std::ranges::find(top_kinds, each.type, &rule_kind::block);
      if (kind != top_kinds.end()) {
        take_rules(*kind, each, {});
        continue;
      }
      problems_.report(each.where, fmt::format("a policy has no block {:?}{}", each.type,
                                               spec::suggestion(each.type, known)));
    }
    return std::move(granted_);
  }

 private:
  void report_attributes(const hcl::body& content, std::string_view holder) {
    for (const auto& each : content.attributes) {
      const auto& given = each.content.literal;
      // As JSON that a tool wrote has them for the blocks that it leaves out.
      if (given.is_null() || (given.is_sequence() && given.items().empty())) continue;
      problems_.report(each.where,
                       fmt::format("{} holds only blocks, and {:?} is none", holder, each.name));
    }
  }

  static std::vector<rule> rules_in(const rule_kind& kind, const hcl::block& given) {
    const bool takes_label = !kind.capabilities.empty();
    if (given.labels.size() == (takes_label ? 1 : 0)) {
      return {{given, takes_label ? given.labels.front() : ""}};
    }
    if (!takes_label) hcl::reject(given.where, "{} takes no label", kind.block);
    const auto& inside = given.content.blocks;
    if (!given.labels.empty() || !given.content.attributes.empty() || inside.empty()) {
      hcl::reject(given.where, R"({0} takes one label: {0} "name" {{)", kind.block);
    }
    // JSON writes a label as an inner block.
    std::vector<rule> all;
    for (const auto& each : inside) {
      if (!each.labels.empty()) hcl::reject(each.where, "{} takes one label", kind.block);
      all.push_back({each, each.type});
    }
    return all;
  }

  void take_rules(const rule_kind& kind, const hcl::block& given, std::string_view space) {
    problems_.attempt(given.where, [&] {
      for (const auto& each : rules_in(kind, given)) take_rule(kind, each, space);
    });
  }

  void take_rule(const rule_kind& kind, const rule& found, std::string_view space) {
    if (!kind.capabilities.empty()) check_name(kind, found);
    const auto& content = found.written.content;
    if (content.attributes.empty() && kind.capabilities.empty()) {
      hcl::reject(found.written.where, "{} needs a policy", kind.block);
    }
    capabilities held = 0;
    for (const auto& each : content.attributes) {
      problems_.attempt(each.content.where, [&] { held |= meaning_of_attribute(kind, each); });
    }
    if (kind.about == subject::variable) {
      granted_.grant_variables(space, found.name, held);
    } else {
      granted_.grant(kind.about, found.name, held);
    }
    for (const auto& each : content.blocks) {
      if (kind.about == subject::space && each.type == "variables") {
        take_variables(each, found.name);
      } else {
        problems_.report(each.where, fmt::format("{} has no block {:?}", kind.block, each.type));
      }
    }
  }

  static capabilities meaning_of_attribute(const rule_kind& kind, const hcl::attribute& written) {
    const auto& given = written.content.literal;
    if (given.is_null()) return 0;
    if (written.name == "policy" && !kind.policies.empty()) {
      const bool is_unset = !kind.capabilities.empty() && given.to_text().empty();
      return is_unset ? 0 : meaning_of(given, kind.policies, "the policy");
    }
    if (written.name != "capabilities" || kind.capabilities.empty()) {
      constexpr std::array<std::string_view, 2> known{"policy", "capabilities"};
      const auto usable =
          std::span(known).subspan(kind.policies.empty() ? 1 : 0,
                                   kind.policies.empty() || kind.capabilities.empty() ? 1 : 2);
      hcl::reject(written.where, "{} has no attribute {:?}: it takes {}", kind.block, written.name,
                  fmt::join(usable, " and "));
    }
    capabilities held = 0;
    for (const auto& each : given.items()) {
      held |= meaning_of(each, kind.capabilities, "the capability");
    }
    return held;
  }

  void take_variables(const hcl::block& given, std::string_view space) {
    if (!given.labels.empty()) problems_.report(given.where, "variables takes no label");
    if (given.content.blocks.empty()) problems_.report(given.where, "variables needs a path block");
    report_attributes(given.content, "variables");
    for (const auto& each : given.content.blocks) {
      if (each.type == path_kind.block) {
        take_rules(path_kind, each, space);
      } else {
        problems_.report(each.where, fmt::format("variables has no block {:?}", each.type));
      }
    }
  }

  hcl::diagnostics& problems_;
  rights granted_;
};

}  // namespace

std::string names_of(subject about, capabilities wanted) {
  const auto* found = std::ranges::find(top_kinds, about, &rule_kind::about);
  const auto& kind = found == top_kinds.end() ? path_kind : *found;
  std::vector<std::string_view> names;
  // Each list goes from less to more, so the first word that grants a capability is its name.
  for (const auto& each : kind.capabilities.empty() ? kind.policies : kind.capabilities) {
    if ((each.meaning & wanted) != 0) names.push_back(each.text);
    wanted &= ~each.meaning;
  }
  return fmt::to_string(fmt::join(names, " or "));
}

result<rights> parse_policy(std::string_view name, std::string_view text) {
  if (text.size() > max_policy_bytes) {
    return fail(fault::invalid, "a policy may have 1 MiB, and this has {} bytes", text.size());
  }
  hcl::diagnostics problems;
  rights granted;
  const auto outcome = problems.run([&] {
    const auto& file = problems.add_file(name, text);
    granted = reader(problems).take_policy(hcl::parse_body(file, hcl::dialect::hcl1, problems));
  });
  if (!outcome) return fail(outcome);
  return granted;
}

}  // namespace troupe::acl
