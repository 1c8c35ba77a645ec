#include <algorithm>
#include <climits>

#include "spec/config/stages.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

using namespace std::chrono_literals;

void check_tokens(const pb::AgentConfig& config, findings& found) {
  const findings::within block(found, "acl");
  const auto& acl = config.acl();
  found.require_duration("token_min_expiration_ttl", acl.token_min_expiration_ttl(), 1ms);
  found.require(acl.token_min_expiration_ttl() <= acl.token_max_expiration_ttl(),
                "token_min_expiration_ttl is above token_max_expiration_ttl");
  found.require(std::ranges::none_of(acl.replication_token(), is_control),
                "replication_token must hold no control character, such as a line's end");
}

void check_sink(const pb::AgentConfig::Audit::Sink& sink, findings& found) {
  const findings::within block(found, "sink", &sink.name());
  if (sink.has_type()) found.require_one_of("type", sink.type(), "file");
  if (sink.has_format()) found.require_one_of("format", sink.format(), "json");
  if (sink.has_delivery_guarantee()) {
    found.require_one_of("delivery_guarantee", sink.delivery_guarantee(), "enforced best-effort");
  }
  constexpr unsigned widest_mode = 0777;
  found.require(
      !sink.has_mode() || parse_integer<unsigned>(sink.mode(), 8).value_or(UINT_MAX) <= widest_mode,
      R"(mode {:?} must be octal permissions, such as "0600")", sink.mode());
  found.require_at_least("rotate_bytes", sink.rotate_bytes(), 0);
  found.require_at_least("rotate_max_files", sink.rotate_max_files(), 0);
  found.require_duration("rotate_duration", sink.rotate_duration());
}

void check_filter(const pb::AgentConfig::Audit::Filter& filter, findings& found) {
  const findings::within block(found, "filter", &filter.name());
  if (filter.has_type()) found.require_one_of("type", filter.type(), "HTTPEvent");
  for (const auto& stage : filter.stages()) {
    found.require_one_of("a stage", stage, "OperationReceived OperationComplete *");
  }
  for (const auto& operation : filter.operations()) {
    found.require_one_of("an operation", operation, "GET PUT POST DELETE HEAD OPTIONS PATCH *");
  }
}

void check_audit(const pb::AgentConfig& config, findings& found) {
  const findings::within block(found, "audit");
  const auto& audit = config.audit();
  found.require(audit.sinks_size() <= 1, "there can be only one sink");
  for (const auto& sink : audit.sinks()) check_sink(sink, found);
  for (const auto& filter : audit.filters()) check_filter(filter, found);
  found.require(!audit.enabled() || !config.data_dir().empty() ||
                    (!audit.sinks().empty() && !audit.sinks(0).path().empty()),
                "the sink needs a path, as the agent has no data_dir");
}

}  // namespace

void check_access(const pb::AgentConfig& config, findings& found) {
  check_tokens(config, found);
  check_audit(config, found);
}

}  // namespace troupe::spec
