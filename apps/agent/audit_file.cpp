#include "apps/agent/audit_file.hpp"

#include "apps/agent/log_file.hpp"
#include "net/gateway/audit.hpp"
#include "spec/text/words.hpp"

namespace troupe::agent {
namespace {

using namespace std::chrono_literals;

// A log that nobody asked for must neither fill the disk nor stop the cluster.
pb::AgentConfig::Audit::Sink sink_of(const pb::AgentConfig& config) {
  pb::AgentConfig::Audit::Sink sink;
  if (!config.data_dir().empty()) {
    sink.set_path(std::filesystem::path(config.data_dir()) / "audit" / "audit.log");
  }
  sink.set_mode("0600");
  if (config.audit().enabled()) {
    sink.set_delivery_guarantee("enforced");
    sink.set_rotate_duration(duration(24h).count());
  } else {
    sink.set_rotate_bytes(std::int64_t{64} << 20U);
    sink.set_rotate_max_files(15);
  }
  for (const auto& given : config.audit().sinks()) sink.MergeFrom(given);
  return sink;
}

}  // namespace

result<std::shared_ptr<gateway::audit_log>> open_audit_log(const pb::AgentConfig& config) {
  const auto sink = sink_of(config);
  const bool wanted = config.audit().has_enabled() ? config.audit().enabled()
                                                   : config.acl().enabled() && !sink.path().empty();
  if (!wanted) return nullptr;
  auto opened = log_file::open({.path = sink.path(),
                                .name_in_folder = "audit.log",
                                .mode = spec::parse_integer<unsigned>(sink.mode(), 8).value(),
                                .max_bytes = sink.rotate_bytes(),
                                .max_age = duration(sink.rotate_duration()),
                                .max_rotated = sink.rotate_max_files()});
  if (!opened) return fail(fault::invalid, "the audit log: {}", opened.error().message);
  return gateway::make_audit_log(
      config.audit(),
      [file = std::make_shared<log_file>(std::move(*opened))](std::string_view line) {
        return file->write(line);
      },
      sink.delivery_guarantee() == "enforced");
}

}  // namespace troupe::agent
