#include "net/cluster/discovery.hpp"

#include <netdb.h>
#include <spdlog/spdlog.h>
#include <array>

#include "net/cluster/cluster.pb.h"
#include "spec/config/endpoint.hpp"
#include "state/json/codec.hpp"

namespace troupe::cluster {
namespace {

constexpr duration search_interval = std::chrono::seconds(1);
constexpr int standard_serf_port = 4648;
constexpr int status_ok = 200;

result<addresses> read_catalog(const result<drivers::http::response>& reply,
                               const std::string& region) {
  if (!reply) return fail(reply);
  if (reply->status != status_ok) {
    return fail(fault::unavailable, "HTTP {}: {}", reply->status, reply->body);
  }
  std::vector<pb::ConsulInstance> rows;
  const auto read = json::decode_list(reply->body, [&] { return &rows.emplace_back(); });
  if (!read) return fail(read);
  addresses found;
  for (const auto& row : rows) {
    // Nomad's servers, which may share the service's name, have no such key.
    const auto theirs = row.service_meta().find(region_key);
    if (theirs == row.service_meta().end()) continue;
    if (region.empty() || theirs->second == region) {
      found.push_back(spec::endpoint{row.service_address(), row.service_port()}.text());
    }
  }
  return found;
}

// One search follows another, so it needs no lock.
struct search : std::enable_shared_from_this<search> {
  void begin() {
    const auto open = link.lock();
    if (!open) return;
    if (open->reachable()) return again();
    ask_consul(way, *config, "rpc", config->region(),
               [self = shared_from_this()](const auto& found) { self->end(found); });
  }

  void end(const result<addresses>& found) {
    const auto next = !found           ? found.error().message
                      : found->empty() ? std::string("it lists none of this region")
                                       : std::string();
    if (std::exchange(trouble, next) != next && !next.empty()) {
      spdlog::warn("cannot find servers in Consul: {}", next);
    }
    if (const auto open = link.lock(); open && next.empty()) open->learn(*found);
    again();
  }

  void again() {
    timers->after(search_interval, [self = shared_from_this()] { self->begin(); });
  }

  std::weak_ptr<rpc::uplink> link;
  runtime::system* timers = nullptr;
  const pb::AgentConfig* config = nullptr;
  drivers::consul::connection way;
  std::string trouble;
};

}  // namespace

result<addresses> resolve(const std::string& address) {
  const auto given = spec::parse_endpoint(address, standard_serf_port);
  if (!given) return fail(fault::invalid, "it is not an address");
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int code = ::getaddrinfo(given->host.c_str(), nullptr, &hints, &first); code != 0) {
    return fail(fault::unavailable, "{}", ::gai_strerror(code));
  }
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owner(first, ::freeaddrinfo);
  addresses found;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    std::array<char, NI_MAXHOST> host{};
    if (::getnameinfo(each->ai_addr, each->ai_addrlen, host.data(), host.size(), nullptr, 0,
                      NI_NUMERICHOST) == 0) {
      found.push_back(spec::endpoint{host.data(), given->port}.text());
    }
  }
  return found;
}

void ask_consul(const drivers::consul::connection& way, const pb::AgentConfig& config,
                const std::string& tag, const std::string& region,
                std::function<void(result<addresses>)> done) {
  const auto service = drivers::http::escape(config.consul().server_service_name());
  way.agent->send({.target = fmt::format("/v1/catalog/service/{}?tag={}", service, tag),
                   .timeout = way.timeout},
                  {}, [region, done = std::move(done)](const auto& reply) {
                    done(read_catalog(reply, region));
                  });
}

result<> find_servers_for(const std::shared_ptr<rpc::uplink>& link, runtime::system& timers,
                          drivers::http::client& web, const pb::AgentConfig& config) {
  return drivers::consul::connect(web, config.consul()).map([&](auto way) {
    const auto made = std::make_shared<search>();
    made->link = link;
    made->timers = &timers;
    made->config = &config;
    made->way = std::move(way);
    made->begin();
  });
}

}  // namespace troupe::cluster
