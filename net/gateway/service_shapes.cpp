#include "net/gateway/service_shapes.hpp"

namespace troupe::gateway {

pb::ServiceRegistration registration_shape(const pb::Observation& holder,
                                           const pb::ServiceInstance& instance) {
  pb::ServiceRegistration shown;
  shown.set_id(instance.id());
  shown.set_service_name(instance.service_name());
  shown.set_namespace_(holder.namespace_());
  shown.set_node_id(holder.node_id());
  shown.set_datacenter(instance.datacenter());
  shown.set_job_id(holder.job_id());
  shown.set_alloc_id(holder.id());
  *shown.mutable_tags() = instance.tags();
  shown.set_address(instance.address());
  shown.set_port(instance.port());
  shown.set_create_index(holder.create_index());
  shown.set_modify_index(holder.modify_index());
  *shown.mutable_meta() = instance.meta();
  shown.set_failing(instance.failing());
  shown.set_starting(instance.starting());
  return shown;
}

std::vector<pb::ServiceRegistration> registrations_of(const pb::Observation& holder) {
  std::vector<pb::ServiceRegistration> all;
  if (holder.client_status() == pb::CLIENT_UNKNOWN) return all;
  for (const auto& instance : holder.services()) {
    if (!instance.service_name().empty()) all.push_back(registration_shape(holder, instance));
  }
  return all;
}

}  // namespace troupe::gateway
