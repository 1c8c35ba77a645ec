#include "apps/agent/advertiser.hpp"

#include <spdlog/spdlog.h>
#include <future>

#include "drivers/base/digest.hpp"
#include "drivers/consul/registrar.hpp"
#include "net/cluster/discovery.hpp"
#include "spec/config/endpoint.hpp"
#include "state/json/codec.hpp"

namespace troupe::agent {
namespace {

namespace consul = drivers::consul;

constexpr duration round_interval = std::chrono::seconds(5);

struct listener {
  std::string role;
  std::string protocol;
  std::string service_name;
  std::string check_name;
  spec::endpoint bound;
  std::string advertised;
};

state::shared<pb::ConsulService> service_for(const pb::AgentConfig& config,
                                             const std::string& owner, const listener& which) {
  const bool is_http = which.protocol == "http";
  const auto advertised = spec::parse_endpoint(which.advertised).value();
  auto checked = which.bound;
  if (config.consul().checks_use_advertise() || checked.is_wildcard()) checked = advertised;

  auto service = std::make_shared<pb::ConsulService>();
  service->set_id(fmt::format("_troupe-{}-{}-{}", which.role, which.protocol, owner));
  service->set_name(which.service_name);
  service->set_address(advertised.host);
  service->set_port(advertised.port);
  service->add_tags(which.protocol);
  service->mutable_tags()->MergeFrom(config.consul().tags());
  (*service->mutable_meta())[cluster::region_key] = config.region();
  auto& check = *service->add_checks();
  check.set_name(which.check_name);
  check.set_interval("10s");
  check.set_timeout("5s");
  // Consul may have no certificate to show, and the agent's need not name this address.
  const bool secure = config.tls().http();
  if (is_http && !(secure && config.tls().verify_https_client())) {
    check.set_http(fmt::format("{}://{}/v1/agent/health?type={}", secure ? "https" : "http",
                               checked.text(), which.role));
    check.set_tls_skip_verify(secure);
  } else {
    check.set_tcp(checked.text());
  }
  check.set_check_id(consul::check_prefix + drivers::digest_of(json::encode(*service)));
  return service;
}

consul::wishes wishes_of(const pb::AgentConfig& config) {
  const auto& block = config.consul();
  consul::wishes wanted{.owner =
                            drivers::digest_of(config.name() + "\n" + config.advertise().http())};
  const auto add = [&](const listener& which) {
    wanted.services.push_back(service_for(config, wanted.owner, which));
  };
  const auto& bound = config.addresses();
  const auto& ports = config.ports();
  const auto& dialled = config.advertise();
  const spec::endpoint http{bound.http(), ports.http()};
  if (const auto& name = block.server_service_name(); config.server().enabled()) {
    add({"server", "http", name, block.server_http_check_name(), http, dialled.http()});
    add({"server",
         "rpc",
         name,
         block.server_rpc_check_name(),
         {bound.rpc(), ports.rpc()},
         dialled.rpc()});
    add({"server",
         "serf",
         name,
         block.server_serf_check_name(),
         {bound.serf(), ports.serf()},
         dialled.serf()});
  }
  if (config.client().enabled()) {
    add({"client", "http", block.client_service_name(), block.client_http_check_name(), http,
         dialled.http()});
  }
  return wanted;
}

// One round follows another, so it needs no lock.
struct rounds : std::enable_shared_from_this<rounds> {
  void begin() {
    consul::synchronize(way, wanted, ending.get_token(),
                        [self = shared_from_this()](const auto& ended) { self->end(ended); });
  }

  void end(const result<consul::outcome>& ended) {
    std::string next = ended ? "" : ended.error().message;
    if (ended && !ended->refusals.empty()) next = ended->refusals.begin()->second;
    if (std::exchange(trouble, next) != next && !next.empty()) {
      spdlog::warn("cannot advertise this agent in Consul: {}", next);
    }
    timers->after(round_interval, [weak = weak_from_this()] {
      if (const auto self = weak.lock(); self && !self->ending.stop_requested()) self->begin();
    });
  }

  runtime::system* timers = nullptr;
  consul::connection way;
  consul::wishes wanted;
  std::stop_source ending;
  std::string trouble;
};

struct running_advertiser final : advertiser {
  ~running_advertiser() override {
    kept->ending.request_stop();
    if (!kept->way.agent) return;
    const auto removed = std::make_shared<std::promise<void>>();
    consul::synchronize(kept->way, {.owner = kept->wanted.owner}, {},
                        [removed](const auto&) { removed->set_value(); });
    removed->get_future().wait_for(kept->way.timeout);
    web.stop();
  }

  drivers::http::client web;
  std::shared_ptr<rounds> kept = std::make_shared<rounds>();
};

}  // namespace

result<std::unique_ptr<advertiser>> advertiser::start(runtime::system& timers,
                                                      const pb::AgentConfig& config) {
  auto made = std::make_unique<running_advertiser>();
  auto way = consul::connect(made->web, config.consul());
  if (!way) return fail(way);
  made->kept->timers = &timers;
  made->kept->way = std::move(*way);
  made->kept->wanted = wishes_of(config);
  made->kept->begin();
  return made;
}

}  // namespace troupe::agent
