#include <array>

#include "apps/cli/commands/tables.hpp"
#include "apps/cli/migrate/migration.hpp"

namespace troupe::cli {
namespace {

using migrate::report;

constexpr int incomplete = 2;

migrate::choices choices_of(context& call) {
  const auto& args = call.args;
  if (args.text("from").empty()) throw misuse("Give the address to copy from with -from");
  const auto space = args.text("namespace");
  if (space == "*" && !args.operands().empty()) throw misuse("Name the jobs' one namespace");
  return {.from = {.address = args.text("from"),
                   .token = args.text("from-token"),
                   .region = args.text("from-region"),
                   .tls = {.ca_file = args.text("from-ca-cert"),
                           .ca_folder = args.text("from-ca-path"),
                           .certificate_file = args.text("from-client-cert"),
                           .key_file = args.text("from-client-key"),
                           .server_name = args.text("from-tls-server-name"),
                           .verify = !args.on("from-tls-skip-verify")}},
          .to = call.agent().chosen(),
          .only_space = space == "*" ? "" : space,
          .jobs = args.operands(),
          .vault_token = args.text("vault-token"),
          .dry_run = args.on("dry-run"),
          .start = args.on("start"),
          .overwrite = args.on("overwrite"),
          .without_acls = args.on("without-acls")};
}

std::string_view heading(report::Outcome outcome, bool dry_run) {
  constexpr std::array<std::array<std::string_view, 2>, report::Outcome_ARRAYSIZE> words{{
      {"Same", "Same"},
      {"Copied", "Would copy"},
      {"Started", "Would start"},
      {"Replaced", "Would replace"},
      {"Differs", "Differs"},
      {"Refused", "Would refuse"},
      {"Unreadable", "Unreadable"},
  }};
  return words.at(outcome).at(dry_run ? 1 : 0);
}

void print_objects(context& call, const report& done) {
  for (const auto& each : done.objects()) {
    if (each.outcome() == report::SAME && !call.args.on("verbose")) continue;
    const auto name =
        each.namespace_().empty() ? each.name() : each.namespace_() + "/" + each.name();
    call.out.line("{:<13}  {:<9}  {}{}", heading(each.outcome(), done.dry_run()), each.kind(),
                  printable(name), each.stopped() ? " (stopped)" : "");
    for (const auto& detail : each.details()) call.out.line("    {}", printable(detail));
  }
}

void print_summary(terminal& out, const report& done) {
  std::map<report::Outcome, int> totals;
  for (const auto& each : done.objects()) ++totals[each.outcome()];
  rows lines;
  for (const auto& [outcome, count] : totals)
    lines.push_back({heading(outcome, done.dry_run()), count});
  if (!lines.empty())
    out.section(done.dry_run() ? "Summary of a dry run" : "Summary", fields(lines));

  rows left{{"Kind", "Count", "Note"}};
  for (const auto& each : done.not_copied())
    left.push_back({each.kind(), each.count(), each.reason()});
  if (left.size() > 1) out.section("Not copied", table(left));

  std::vector<std::string> notes(done.warnings().begin(), done.warnings().end());
  if (totals.contains(report::DIFFERS)) {
    notes.emplace_back("What differs is left as Troupe has it. -overwrite replaces it.");
  }
  if (std::ranges::any_of(done.objects(), &migrate::object::stopped)) {
    notes.emplace_back(
        "Start a stopped job with `troupe migrate -start JOB`. Troupe collects one that stays "
        "stopped, after 4 hours by default, and the next run copies it again.");
  }
  for (const auto& note : notes) out.write("\n" + wrap(note, 100));
}

int run_migration(context& call) {
  const bool is_json = call.args.on("json");
  const bool shows_progress = call.out.is_screen() && !is_json;
  const auto done = migrate::carry_out(
      choices_of(call), [&](std::string_view kind, std::size_t count, std::size_t all) {
        if (!shows_progress) return;
        call.out.show_progress(fmt::format("{} {} of {}\n", kind, count, all));
        call.out.flush();
      });
  if (shows_progress) call.out.end_progress("");
  if (is_json) {
    call.print_json(json::encode(done));
  } else {
    print_objects(call, done);
    print_summary(call.out, done);
  }
  call.out.flush();
  if (!done.error().empty()) throw failure("{}", done.error());
  return done.complete() ? 0 : incomplete;
}

}  // namespace

commands migrate_commands() {
  return {
      {"migrate",
       "[job...]",
       "Copy jobs, variables, namespaces and policies from a running Nomad",
       "It also copies node pools and ACL roles, or else only the jobs that are named. The source "
       "is only read, and the general options name the Troupe to copy to. Jobs arrive stopped, so "
       "that nothing runs twice. It exits with 2 if anything is refused, differs or is out of the "
       "source token's sight.",
       {{"dry-run", "", "List what would be copied and refused, and change nothing."},
        {"start", "",
         "Start the jobs that are named, whatever their type and state. With no names, start the "
         "service and system jobs that run in the source."},
        {"overwrite", "", "Replace what differs in Troupe."},
        {"without-acls", "", "Copy from a source with ACLs even if Troupe's are off."},
        {"from", "url", "The agent to copy from.", "TROUPE_FROM_ADDR"},
        {"from-token", "secret", "The source's management token.", "TROUPE_FROM_TOKEN"},
        {"from-region", "name", "The region to copy; that agent's own by default.",
         "TROUPE_FROM_REGION"},
        {"from-ca-cert", "path", "As -ca-cert, for the source.", "TROUPE_FROM_CACERT"},
        {"from-ca-path", "path", "As -ca-path, for the source.", "TROUPE_FROM_CAPATH"},
        {"from-client-cert", "path", "As -client-cert, for the source.", "TROUPE_FROM_CLIENT_CERT"},
        {"from-client-key", "path", "As -client-key, for the source.", "TROUPE_FROM_CLIENT_KEY"},
        {"from-tls-server-name", "name", "As -tls-server-name, for the source.",
         "TROUPE_FROM_TLS_SERVER_NAME"},
        {"from-tls-skip-verify", "", "As -tls-skip-verify, for the source.",
         "TROUPE_FROM_SKIP_VERIFY"},
        vault_token_flag,
        {"verbose", "", "Also list what is the same in both."},
        json_flag,
        template_flag},
       run_migration},
  };
}

}  // namespace troupe::cli
