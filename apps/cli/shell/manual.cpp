// troupe(1).
#include <absl/strings/str_replace.h>
#include <map>

#include "apps/cli/cli.hpp"
#include "apps/cli/help.hpp"
#include "apps/cli/shell/shell.hpp"
#include "spec/text/words.hpp"

namespace troupe::cli {
namespace {

constexpr std::string_view opening = R"(.TH TROUPE 1 "" "Troupe )" TROUPE_VERSION R"("
.nh
.ad l
.SH NAME
troupe \- run and control a cluster of jobs, as Nomad's command does
.SH SYNOPSIS
.B troupe
.I command
.RI [ options ]
.RI [ arguments ]
.SH DESCRIPTION
Troupe is a workload orchestrator that reads Nomad's job files
and agent configs, and has its commands and its HTTP API.
.B troupe agent
is the server and the client.
Most other commands talk to an agent, and take the general options.
.PP
Options come before arguments.
Write \fB\-flag\fR, \fB\-\-flag\fR,
\fB\-flag=\fIvalue\fR or \fB\-flag \fIvalue\fR,
and turn a switch off with \fB\-flag=false\fR.
An option outranks its environment variable.
The start of an ID will do wherever it fits only one thing.
)";

constexpr std::string_view closing = R"(.SH FILES
.TP
.I /etc/troupe.d/
The config files of the agent that troupe.service runs.
.TP
.I /usr/share/doc/troupe/
The rest of the manual, and examples.
.SH EXIT STATUS
0 for success, 1 for an error, and 127 for a command that does not exist.
A command that follows an evaluation gives 2 if some work could not be placed.
.B job plan
gives 1 if an allocation would start or stop, and 255 for an error.
)";

// One line, which roff cannot take for a request, and whose marks can be copied into a shell.
std::string line_of(std::string_view text) {
  const auto escaped = absl::StrReplaceAll(
      std::string(spec::trim(text)),
      {{"\\", "\\e"}, {"-", "\\-"}, {"`", "\\(ga"}, {"~", "\\(ti"}, {"^", "\\(ha"}, {"\n", " "}});
  return fmt::format("\\&{}\n", escaped);
}

std::string options(std::span<const flag> flags) {
  std::string text;
  for (const flag& each : flags) {
    text += fmt::format(".TP\n.B {}", line_of(usage_of(each)));
    text += line_of(each.refused ? fmt::format("Not supported: {}", each.help) : meaning_of(each));
  }
  return text;
}

std::string section_of(const command& each) {
  const auto alias = alias_of(each.name);
  auto text = ".SS " + line_of(fmt::format("troupe {} {}", each.name, each.operands));
  text += line_of(fmt::format("{}. {}", each.summary, each.details));
  if (!alias.empty()) text += line_of(fmt::format("It is also `troupe {}`.", alias));
  return text + options(each.flags);
}

}  // namespace

std::string manual_of(const commands& all) {
  std::map<std::string_view, const command*> by_name;
  for (const auto& each : all) by_name.emplace(each.name, &each);
  for (const auto& each : all) by_name.erase(alias_of(each.name));
  auto text =
      fmt::format("{}.SH GENERAL OPTIONS\n{}.SH COMMANDS\n", opening, options(general_flags()));
  for (const auto& [name, each] : by_name) text += section_of(*each);
  return text.append(closing);
}

}  // namespace troupe::cli
