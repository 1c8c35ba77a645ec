#include "apps/cli/migrate/clusters.hpp"

#include <set>
#include <thread>

#include "apps/cli/agent_error.hpp"
#include "net/access_api.pb.h"
#include "spec/text/words.hpp"

namespace troupe::cli::migrate {
namespace {

using namespace std::chrono_literals;

constexpr unsigned bad_request = 400;
constexpr unsigned forbidden = 403;
constexpr unsigned conflict = 409;
constexpr unsigned too_many_requests = 429;
constexpr unsigned server_error = 500;
constexpr auto longest_pause = 5s;

// The client's advice names the general flags, which here are the destination's.
template <class Work>
auto at_source(Work work) {
  try {
    return work();
  } catch (const failure& problem) {
    throw failure("The source: {}\nThe source is set by the flags that begin with -from.",
                  spec::split(problem.what(), "\n").front());
  }
}

}  // namespace

cluster::cluster(const api::settings& chosen, bool is_source)
    : is_source_(is_source), region_(chosen.region) {
  const auto open = [&] { http_.emplace(chosen.address, chosen.token, chosen.tls); };
  is_source ? at_source(open) : open();
}

http_reply cluster::exchange(http_request request) {
  request.path.insert(0, "/v1");
  request.parameters.emplace("region", region_);
  const auto send = [&] { return http_->send(request); };
  for (auto pause = 50ms;; pause *= 2) {
    http_reply reply = is_source_ ? at_source(send) : send();
    if (reply.status != too_many_requests || pause > longest_pause) return reply;
    std::this_thread::sleep_for(pause);
  }
}

http_reply cluster::accepted(http_reply reply) const {
  if (reply.status / 100 == 2) return reply;
  const auto said = spec::trim(reply.body);
  if (is_source_) throw unreadable("Error {} from the source: {}", reply.status, said);
  if (reply.status >= server_error || reply.status == too_many_requests) {
    throw failure("Error {} from Troupe: {}", reply.status, said);
  }
  // A variable's conflict comes with its items.
  if (reply.status == conflict) throw refusal("it changed in Troupe meanwhile, or is locked there");
  throw refusal("{}", said);
}

http_reply cluster::ask(const std::string& path, query parameters) {
  return exchange({"GET", path, std::move(parameters)});
}

std::string cluster::read(const std::string& path, query parameters) {
  return accepted(ask(path, std::move(parameters))).body;
}

std::optional<std::string> cluster::find(const std::string& path, query parameters) {
  http_reply reply = ask(path, std::move(parameters));
  if (reply.status == not_found) return std::nullopt;
  return accepted(std::move(reply)).body;
}

sight cluster::token_sight() {
  const http_reply reply = ask("/acl/token/self");
  if (reply.body.starts_with("ACL support disabled")) return sight::all_without_acls;
  // Nomad answers 500 if there is no token. A wrong one fails the next request too.
  const bool manages =
      reply.status / 100 == 2 && decode<pb::TokenView>(reply).type() == "management";
  return manages ? sight::all : sight::part;
}

void cluster::each_page(const std::string& path, query parameters,
                        const std::function<void(const http_reply&)>& visit) {
  parameters["per_page"] = "1000";
  std::set<std::string> tokens;
  while (true) {
    const http_reply page = accepted(ask(path, parameters));
    visit(page);
    if (page.next_token.empty()) return;
    if (!tokens.insert(page.next_token).second) throw failure("The pages of /v1{} never end", path);
    parameters["next_token"] = page.next_token;
  }
}

// Nomad has no such route, and Troupe wants a ?path for it.
bool destination::is_troupe() {
  http_reply reply = ask("/actor");
  if (reply.status == bad_request || reply.status == forbidden) return true;
  if (reply.status != not_found) accepted(std::move(reply));
  return false;
}

http_reply destination::put(const std::string& path, const google::protobuf::Message& body,
                            query parameters) {
  return accepted(exchange({"PUT", path, std::move(parameters), json::encode(body)}));
}

}  // namespace troupe::cli::migrate
