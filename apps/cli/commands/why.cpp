#include "apps/cli/commands/commands.hpp"
#include "apps/cli/explanation.hpp"

namespace troupe::cli {
namespace {

constexpr std::size_t usual_width = 80;
constexpr std::size_t narrowest_text = 30;

std::string moment(std::int64_t nanos) {
  return fmt::format("{} ({})", date(nanos), age(from_nanos(nanos), now()));
}

// `lead` starts its first line, and `margin` the others.
void add_lines(std::string& out, const std::string& lead, const std::string& margin,
               const std::string& text, std::size_t width) {
  const auto room = std::max(width - std::min(width, margin.size()), narrowest_text);
  out += indent(wrap(printable(text), room), margin).replace(0, margin.size(), lead);
  if (!out.ends_with('\n')) out += '\n';
}

void add_reason(std::string& out, const pb::Reason& reason, std::size_t depth, std::size_t width) {
  const std::string margin(2 * depth, ' ');
  add_lines(out, margin + "- ", margin + "  ", reason.text(), width);
  const auto detail = [&](std::string_view label, const std::string& text) {
    const auto lead = fmt::format("{}    {:<10}", margin, label);
    add_lines(out, lead, std::string(lead.size(), ' '), text, width);
  };
  if (reason.since() != 0)
    detail(reason.wait().empty() ? "When:" : "Since:", moment(reason.since()));
  if (!reason.ends().empty()) detail("Until:", reason.ends());
  if (reason.deadline() != 0) detail("Due:", moment(reason.deadline()));
  if (!reason.remedy().empty()) detail("You can:", reason.remedy());
  for (const auto& cause : reason.causes()) add_reason(out, cause, depth + 1, width);
}

int why(context& call) {
  const auto reply =
      call.agent().fetch("/why", {{"id", call.args.operand(0)}, {"kind", call.args.text("kind")}});
  if (call.args.on("json")) {
    call.print_json(reply.body);
  } else {
    call.out.write(explanation_text(decode<pb::Explanation>(reply), usual_width));
  }
  return 0;
}

}  // namespace

std::string explanation_text(const pb::Explanation& explanation, std::size_t width) {
  auto text = printable(explanation.summary()) + '\n';
  const auto& top = explanation.reason();
  if (top.causes().empty() && top.since() == 0 && top.ends().empty()) return text;
  add_reason(text += '\n', top, 0, width);
  return text;
}

void add_why(context& call, const std::string& kind, const std::string& id, rows& overview) {
  try {
    const auto said = call.agent().get<pb::Explanation>("/why", {{"id", id}, {"kind", kind}});
    if (said.waiting()) overview.push_back({"Why", said.summary()});
  } catch (const failure&) {
    // The subject has just been collected, or the agent is Nomad's. The rest is still worth
    // showing.
  }
}

commands why_commands() {
  return {{"why",
           "<subject>",
           "Say what something waits for, or what ended it",
           "Takes a job, allocation, evaluation, deployment or node, by its ID or the start of it, "
           "and follows the chain of waits to its root causes.",
           {{"kind", "kind", "Look only among jobs, allocations and so on, such as -kind=node."},
            json_flag},
           why}};
}

}  // namespace troupe::cli
