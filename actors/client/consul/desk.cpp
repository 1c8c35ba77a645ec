#include "actors/client/consul/desk.hpp"

#include "drivers/consul/registrar.hpp"
#include "spec/text/duration.hpp"
#include "spec/text/utf8.hpp"

namespace troupe::client::consul {
namespace {

// So that a restart of the client fails no script check.
constexpr duration ttl_allowance = std::chrono::seconds(30);

pb::ConsulCheck definition_of(const services::planned_check& check) {
  const auto& rules = check.rules;
  pb::ConsulCheck defined;
  defined.set_check_id(drivers::consul::check_prefix + check.id);
  defined.set_name(rules.name());
  defined.set_notes(rules.notes());
  defined.set_status(rules.initial_status());
  if (check.is_script()) {
    defined.set_ttl(
        spec::format_duration(duration(rules.interval() + rules.timeout()) + ttl_allowance));
    return defined;
  }
  defined.set_interval(spec::format_duration(duration(rules.interval())));
  defined.set_timeout(spec::format_duration(duration(rules.timeout())));
  defined.set_success_before_passing(rules.success_before_passing());
  defined.set_failures_before_critical(rules.failures_before_critical());
  defined.set_failures_before_warning(rules.failures_before_warning());
  if (rules.type() == "tcp") {
    defined.set_tcp(check.target.text());
    return defined;
  }
  defined.set_tls_skip_verify(rules.tls_skip_verify());
  defined.set_tls_server_name(rules.tls_server_name());
  if (rules.type() == "grpc") {
    defined.set_grpc(check.target.text() + "/" + rules.grpc_service());
    defined.set_grpc_use_tls(rules.grpc_use_tls());
    return defined;
  }
  defined.set_http(check.origin() + check.http_target());
  defined.set_method(spec::to_upper(rules.method()));
  defined.set_body(rules.body());
  if (rules.has_header()) *defined.mutable_header() = rules.header();
  return defined;
}

}  // namespace

desk::receipt desk::ask(const std::string& allocation, request asked) {
  const std::scoped_lock lock(mutex_);
  auto& [known, latest] = allocations_[allocation];
  const bool differs = known.number == 0 || known.services != asked.services;
  const bool is_news = differs || asked.watching > known.watching;
  if (is_news) ++revision_;
  asked.number = differs ? revision_ : known.number;
  known = std::move(asked);
  return {.is_news = is_news, .number = known.number, .latest = latest};
}

void desk::forget(const std::string& allocation) {
  const std::scoped_lock lock(mutex_);
  allocations_.erase(allocation);
}

std::map<std::string, request> desk::requests() const {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, request> all;
  for (const auto& [id, exchange] : allocations_) all.emplace(id, exchange.first);
  return all;
}

std::uint64_t desk::revision() const {
  const std::scoped_lock lock(mutex_);
  return revision_;
}

bool desk::reply(const std::string& allocation, answer given) {
  const std::scoped_lock lock(mutex_);
  const auto found = allocations_.find(allocation);
  if (found == allocations_.end() || found->second.second == given) return false;
  found->second.second = std::move(given);
  return true;
}

shared<pb::ConsulService> definition_of(const services::offer& offered) {
  const auto& rules = offered.rules;
  auto defined = std::make_shared<pb::ConsulService>();
  defined->set_id(offered.id);
  defined->set_name(rules.name());
  defined->set_address(offered.place.host);
  defined->set_port(offered.place.port);
  *defined->mutable_tags() = rules.tags();
  *defined->mutable_meta() = rules.meta();
  defined->set_enable_tag_override(rules.enable_tag_override());
  if (rules.has_weights()) {
    defined->mutable_weights()->set_passing(std::max(rules.weights().passing(), 1));
    defined->mutable_weights()->set_warning(std::max(rules.weights().warning(), 1));
  }
  for (const auto& [name, text] : rules.tagged_addresses()) {
    const auto place = spec::parse_endpoint(text, offered.place.port)
                           .value_or(spec::endpoint{text, offered.place.port});
    auto& tagged = (*defined->mutable_tagged_addresses())[name];
    tagged.set_address(place.host);
    tagged.set_port(place.port);
  }
  for (const auto& check : offered.checks) *defined->add_checks() = definition_of(check);
  return defined;
}

}  // namespace troupe::client::consul
