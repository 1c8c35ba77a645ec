#include "spec/job/templates.hpp"

#include <filesystem>
#include <set>

#include "spec/job/checks.hpp"
#include "spec/template/template.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

constexpr int max_templates = 1000;

void check_path(std::string_view name, const std::string& written, const pb::Task& task,
                findings& found) {
  // What it starts with decides where it leads, and only the node knows that.
  if (written.starts_with("${")) return;
  const auto reached =
      (task.name() / std::filesystem::path(written).relative_path()).lexically_normal();
  const bool is_inside =
      !reached.empty() && (*reached.begin() == task.name() || *reached.begin() == "alloc");
  found.require(is_inside && written.find('\0') == std::string::npos,
                "{} {:?} must lie in the task's folder or in ../alloc", name, written);
}

void check_change(const pb::Template& file, findings& found) {
  found.require_one_of("change_mode", file.change_mode(), "restart signal script noop");
  if (file.change_mode() == "signal") {
    found.require(is_signal(file.change_signal()),
                  R"(change_signal {:?} is not a signal such as "SIGHUP")", file.change_signal());
    found.require(!file.env(), R"(change_mode cannot be "signal" with env: a signal )"
                               "does not change a process's environment");
  } else if (file.change_mode() == "script") {
    found.require(!file.change_script().command().empty(),
                  R"(change_mode "script" needs a change_script block with a command)");
    const findings::within block(found, "change_script");
    found.require_duration("timeout", file.change_script().timeout());
  }
  found.require_duration("splay", file.splay());
  const findings::within block(found, "wait");
  found.require_duration("min", file.wait().min());
  found.require_duration("max", file.wait().max());
  found.require(file.wait().max() == 0 || file.wait().min() <= file.wait().max(),
                "min must not be longer than max");
}

void check_content(const pb::TaskGroup& group, const pb::Task& task, const pb::Template& file,
                   findings& found) {
  if (file.data().empty() == file.source().empty()) {
    found.error("set data or source{}", file.data().empty() ? "" : ", but not both");
  } else if (file.data().empty()) {
    check_path("source", file.source(), task, found);
  } else if (const auto parsed = templating::parse(
                 file.data(),
                 {.name = "data", .left = file.left_delimiter(), .right = file.right_delimiter()});
             !parsed && group.count() == 0) {
    found.warn("{}", parsed.error().message);  // Nomad runs the rest of such a job.
  } else if (!parsed) {
    found.error("{}", parsed.error().message);
  }
}

}  // namespace

void fill_template_defaults(pb::Template& file) {
  constexpr std::int64_t five_seconds = 5'000'000'000;
  if (!file.has_change_mode()) file.set_change_mode("restart");
  if (!file.has_change_signal() && file.change_mode() == "signal") file.set_change_signal("SIGHUP");
  file.set_change_signal(to_upper(file.change_signal()));
  if (!file.has_splay()) file.set_splay(five_seconds);
  if (file.perms().empty()) file.set_perms("0644");
  if (file.left_delimiter().empty()) file.set_left_delimiter("{{");
  if (file.right_delimiter().empty()) file.set_right_delimiter("}}");
  if (file.uid() < 0) file.clear_uid();
  if (file.gid() < 0) file.clear_gid();
  // Nomad's CLI expects a value in each of these.
  file.mutable_source();
  file.mutable_destination();
  file.mutable_data();
  file.set_env(file.env());
  file.set_vault_grace(file.vault_grace());
  file.set_error_on_missing_key(file.error_on_missing_key());
  if (!file.has_change_script()) return;
  auto& script = *file.mutable_change_script();
  if (script.timeout() == 0) script.set_timeout(five_seconds);
  script.set_fail_on_error(script.fail_on_error());
}

void check_templates(const pb::TaskGroup& group, const pb::Task& task, findings& found) {
  found.require(task.templates_size() <= max_templates,
                "it has more than the limit of {} templates", max_templates);
  std::set<std::filesystem::path> destinations;
  for (const pb::Template& file : task.templates()) {
    const findings::within block(found, "template", &file.destination());
    const std::filesystem::path destination = file.destination();
    found.require(destination.has_filename(), "destination must name a file");
    check_path("destination", file.destination(), task, found);
    found.require(destinations.insert(destination.relative_path().lexically_normal()).second,
                  "destination is also that of another template");
    check_content(group, task, file, found);
    check_change(file, found);
    const auto mode = parse_integer<unsigned>(file.perms(), 8);
    found.require(mode && *mode <= 07777, R"(perms {:?} is not an octal mode such as "0644")",
                  file.perms());
    found.require(mode.value_or(0) <= 0777 || *mode > 07777,
                  "perms with setuid, setgid or sticky bits are not supported");
    if (file.vault_grace() != 0) found.warn("vault_grace has no effect");
  }
}

}  // namespace troupe::spec
