// One run of `troupe migrate`, and what its stages share.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "apps/cli/migrate/clusters.hpp"
#include "apps/cli/migrate/report.pb.h"
#include "state/schema/access.pb.h"

namespace troupe::cli::migrate {

using report = pb::MigrationReport;
using object = report::Object;

struct choices {
  api::settings from;
  api::settings to;
  std::string only_space;         // Empty for all.
  std::vector<std::string> jobs;  // If there are any, nothing else is copied.
  std::string vault_token;
  bool dry_run = false;
  bool start = false;
  bool overwrite = false;
  bool without_acls = false;
};

namespace kind {
inline constexpr std::string_view space = "namespace";
inline constexpr std::string_view pool = "node pool";
inline constexpr std::string_view policy = "policy";
inline constexpr std::string_view role = "role";
inline constexpr std::string_view variable = "variable";
inline constexpr std::string_view job = "job";
}  // namespace kind

// A connection to each cluster, for one thread.
struct ends {
  explicit ends(const choices& asked) : from(asked.from), to(asked.to) {}
  source from;
  destination to;
};

struct place {
  std::string space;
  std::string name;
};

class migration {
 public:
  // Fills in the object's outcome, or throws `refusal` or `unreadable`.
  using copier = std::function<void(const migration&, ends&, object&)>;

  // `progress` is told a kind, how many of it are done, and how many there are.
  using watcher = std::function<void(std::string_view, std::size_t, std::size_t)>;
  migration(const choices& chosen, watcher progress)
      : asked(chosen), clusters(chosen), progress_(std::move(progress)) {}

  // Copies several at a time, and reports them in order.
  void copy_all(std::string_view what, const std::vector<place>& places, const copier& copy);
  // What the source lists at `path` in each of its namespaces. One that it refuses is reported.
  template <class Message>
  void each_in_spaces(std::string_view what, const std::string& path,
                      const std::function<void(Message&)>& visit) {
    // Nomad's pages across namespaces can go round for ever, as with "a" and "a-b".
    for (const auto& [name, space] : spaces) {
      listing(what, name, [&] { clusters.from.each_of(path, {{"namespace", name}}, visit); });
    }
  }
  void listing(std::string_view what, const std::string& space, const std::function<void()>& list);
  void leave(std::string_view what, std::int64_t count, std::string_view reason);

  // Whether a real run would have made it by now, though this dry one has not.
  bool is_imagined(std::string_view what, const std::string& name) const;

  const choices& asked;
  ends clusters;
  report done;
  std::map<std::string, pb::Namespace> spaces;  // The source's.
  bool troupe_has_acls = false;

 private:
  watcher progress_;
  std::map<std::string_view, std::set<std::string>> imagined_;
};

// The stages. Each needs what those before it have made.
void copy_namespaces(migration& run);
void copy_pools(migration& run);
void copy_policies_and_roles(migration& run);
void copy_variables(migration& run);
void copy_jobs(migration& run);

// Does it all. A failure that ends it is in the report, with what was done before.
report carry_out(const choices& asked, migration::watcher progress);

// Reads what the source said. Gives the name of a setting that Troupe does not know, if any.
std::optional<std::string> decode_settings(std::string_view text, google::protobuf::Message& into);

}  // namespace troupe::cli::migrate
