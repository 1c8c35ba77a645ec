// Nomad's rules for several config files.
#include <algorithm>

#include "spec/config/stages.hpp"
#include "spec/schema/fields.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

// Nomad cannot tell these blocks' false and 0 from unset, so neither undoes an earlier value.
constexpr std::string_view plain_blocks = "server client reserved ports telemetry acl tls audit";
constexpr std::string_view exceptions =
    "no_host_uuid enable_event_broker event_buffer_size filter_default nomad_service_discovery "
    "bind_wildcard_default_host_network";

void drop_zeros(Message& later, const Message& earlier) {
  const auto& reflection = *later.GetReflection();
  for (const field& each : schema_of(*later.GetDescriptor()).fields) {
    const FieldDescriptor* described = each.descriptor;
    if (described->is_repeated() || !reflection.HasField(later, described) ||
        !reflection.HasField(earlier, described)) {
      continue;
    }
    if (each.shape == field_shape::block && is_one_of(each.name, plain_blocks)) {
      drop_zeros(*reflection.MutableMessage(&later, described),
                 reflection.GetMessage(earlier, described));
    } else if (described->cpp_type() != FieldDescriptor::CPPTYPE_STRING && !each.is_duration &&
               !is_one_of(each.name, exceptions) &&
               is_one_of(scalar_text(later, *described), "0 false")) {
      reflection.ClearField(&later, described);
    }
  }
}

template <class Blocks>
void erase_namesakes(const Blocks& later, Blocks& earlier) {
  for (const auto& block : later) {
    const auto is_replaced = [&](const auto& each) { return each.name() == block.name(); };
    earlier.erase(std::remove_if(earlier.begin(), earlier.end(), is_replaced), earlier.end());
  }
}

}  // namespace

void merge(pb::AgentConfig later, pb::AgentConfig& into) {
  drop_zeros(later, into);
  if (later.server().has_default_scheduler_config()) {
    into.mutable_server()->clear_default_scheduler_config();
  }
  erase_namesakes(later.plugins(), *into.mutable_plugins());
  if (later.has_audit()) {
    erase_namesakes(later.audit().sinks(), *into.mutable_audit()->mutable_sinks());
    erase_namesakes(later.audit().filters(), *into.mutable_audit()->mutable_filters());
  }
  if (later.has_client()) {
    erase_namesakes(later.client().host_volumes(), *into.mutable_client()->mutable_host_volumes());
  }
  into.MergeFrom(later);
}

}  // namespace troupe::spec
