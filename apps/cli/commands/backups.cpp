#include <absl/time/time.h>
#include <fcntl.h>
#include <cstdlib>
#include <filesystem>

#include "apps/cli/commands/tables.hpp"
#include "drivers/base/system_error.hpp"
#include "drivers/files/folder.hpp"
#include "net/backup/archive.hpp"
#include "spec/text/utf8.hpp"

namespace troupe::cli {
namespace {

namespace fs = std::filesystem;

void check_call(bool succeeded, std::string_view action, const fs::path& path) {
  if (!succeeded) must<void>(drivers::cannot(action, path.native()));
}

drivers::descriptor open_to_read(const fs::path& path) {
  drivers::descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  check_call(static_cast<bool>(file), "open", path);
  return file;
}

drivers::descriptor open_snapshot(const fs::path& path) {
  auto file = open_to_read(path);
  if (fs::is_directory(path)) throw failure("{} is a folder, not a snapshot", path.native());
  return file;
}

// A private file that gets its name only once it is whole and on the disk.
class draft {
 public:
  explicit draft(const fs::path& target)
      : target_(fs::absolute(target)), name_(target_.native() + ".XXXXXX") {
    if (fs::exists(fs::symlink_status(target_))) {
      throw failure("{} already exists: name a new file", target.native());
    }
    file_ = drivers::descriptor(mkostemp(name_.data(), O_CLOEXEC));
    check_call(static_cast<bool>(file_), "write", target);
  }
  draft(const draft&) = delete;
  draft& operator=(const draft&) = delete;
  ~draft() { unlink(name_.c_str()); }

  void add(std::string_view bytes) { must(drivers::write_all(file_, bytes)); }

  void publish() {
    check_call(fsync(file_.get()) == 0 && rename(name_.c_str(), target_.c_str()) == 0, "write",
               target_);
    check_call(fsync(open_to_read(target_.parent_path()).get()) == 0, "write", target_);
  }

 private:
  fs::path target_;
  std::string name_;
  drivers::descriptor file_;
};

// Nomad's name, which scripts that prune old backups look for.
std::string default_name() {
  return absl::FormatTime("nomad-state-%Y%m%d-%s.snap", absl::FromUnixNanos(to_nanos(now())),
                          absl::LocalTimeZone());
}

int save(context& call) {
  const auto name = call.args.operands().empty() ? default_name() : call.args.operand(0);
  draft file(name);
  backup::checksum sum;
  auto reply = call.agent().fetch("/operator/snapshot", {{"stale", if_on(call.args.on("stale"))}},
                                  [&](std::string_view piece) {
                                    sum.add(piece);
                                    file.add(piece);
                                  });
  if (reply.headers["digest"] != sum.as_digest_header()) {
    throw failure("The snapshot was damaged on its way here, so {} was not written", name);
  }
  file.publish();
  const auto saved = open_to_read(name);
  const auto held = must(backup::archive_reader::open(saved.get()))->meta().troupe();
  call.out.line("State file written to {}", name);
  if (held.variables() > 0) {
    call.out.complain(fmt::format(
        "Key {} is not in it, and new servers would need that to open its {}.\nIf you have no "
        "copy yet, make one with `troupe operator snapshot key FILE`, and keep it elsewhere.",
        joined(held.key_ids(), " and "), counted(held.variables(), "variable")));
  }
  return 0;
}

// As one line, whatever has happened to the file's layout.
std::string keys_in(context& call, const std::string& path) {
  pb::SnapshotKeys keys;
  if (!json::decode(spec::without_bom(call.out.read(path)), keys) || keys.keys().empty()) {
    throw failure("{} is not a file that `troupe operator snapshot key` wrote", path);
  }
  return json::encode(keys);
}

int restore(context& call) {
  const auto file = open_snapshot(call.args.operand(0));
  http_request request{.method = "PUT",
                       .path = "/operator/snapshot",
                       .parameters = {{"without_key", if_on(call.args.on("without-key"))}},
                       .body_from = file.get()};
  if (call.args.given("key")) {
    request.headers[backup::key_header] = keys_in(call, call.args.text("key"));
  }
  const auto reply = decode<pb::SnapshotRestored>(call.agent().send(std::move(request)));
  call.out.line("Snapshot Restored");
  for (const auto& warning : reply.warnings()) call.out.complain("Warning: " + warning);
  return 0;
}

int inspect(context& call) {
  const auto file = open_snapshot(call.args.operand(0));
  const auto reader = must(backup::archive_reader::open(file.get()));
  while (!must(reader->next_chunk()).empty()) {
  }
  const auto& meta = reader->meta();
  if (call.args.on("json")) {
    call.print_json(json::encode(meta));
    return 0;
  }
  const auto& held = meta.troupe();
  call.out.write(table({{"ID", meta.id()},
                        {"Size", meta.size()},
                        {"Index", meta.index()},
                        {"Term", meta.term()},
                        {"Version", meta.version()},
                        {"Region", held.region()},
                        {"Taken", date(held.taken_at())},
                        {"Jobs", held.jobs()},
                        {"Allocations", held.allocations()},
                        {"Nodes", held.nodes()},
                        {"Variables", held.variables()},
                        {"Tokens", held.tokens()},
                        {"Key", joined(held.key_ids())}}));
  return 0;
}

int export_key(context& call) {
  const auto name = call.args.operand(0);
  draft file(name);
  const auto keys = call.agent().get<pb::SnapshotKeys>("/operator/snapshot/key");
  file.add(json::encode(keys) + '\n');
  file.publish();
  std::vector<std::string> ids;
  for (const auto& key : keys.keys()) ids.push_back(key.id());
  call.out.line("Key {} written to {}. Keep it apart from the snapshots.", joined(ids, " and "),
                name);
  return 0;
}

}  // namespace

commands backup_commands() {
  return {
      {"operator snapshot save",
       "[file]",
       "Save the servers' state to a file",
       "The file holds ACL tokens and job specifications readably, and variables encrypted. It "
       "lacks their key: see `operator snapshot key`.",
       {{"stale", "", "Take it from the server that is asked, which needs no leader."}},
       save},
      {"operator snapshot restore",
       "<file>",
       "Replace the servers' state with a snapshot's",
       "Tasks that the snapshot knows go on running, and the others stop.",
       {{"key", "file", "What `operator snapshot key` wrote. New servers need it for variables."},
        {"without-key", "", "Restore even if variables will be unreadable for lack of their key."}},
       restore},
      {.name = "operator snapshot inspect",
       .operands = "<file>",
       .summary = "Check a snapshot and say what it holds",
       .flags = {json_flag},
       .run = inspect,
       .general_flags = false},
      {"operator snapshot key",
       "<file>",
       "Save the key that opens the variables in snapshots",
       "Rotating root keys does not change it, so one copy serves for every snapshot.",
       {},
       export_key},
  };
}

}  // namespace troupe::cli
