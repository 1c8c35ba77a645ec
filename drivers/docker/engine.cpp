#include "drivers/docker/engine.hpp"

#include <unistd.h>
#include <cstdlib>
#include <future>

#include "drivers/docker/api.pb.h"
#include "spec/text/words.hpp"
#include "state/json/codec.hpp"

namespace troupe::drivers::docker {
namespace {

std::string variable(const char* name, std::string otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : std::move(otherwise);
}

std::string usual_address(const std::string& driver) {
  if (driver == "docker") return variable("DOCKER_HOST", "unix:///var/run/docker.sock");
  const auto runtime = geteuid() == 0 ? "/run" : fmt::format("/run/user/{}", geteuid());
  return variable("CONTAINER_HOST", fmt::format("unix://{}/podman/podman.sock", runtime));
}

pb::DockerPlugin::Tls tls_for(const std::string& driver, const pb::DockerPlugin& settings) {
  if (!settings.endpoint().empty()) return settings.tls();
  pb::DockerPlugin::Tls tls;
  if (driver != "docker" || variable("DOCKER_TLS_VERIFY").empty()) return tls;
  const auto folder = variable("DOCKER_CERT_PATH", variable("HOME") + "/.docker");
  tls.set_ca(folder + "/ca.pem");
  tls.set_cert(folder + "/cert.pem");
  tls.set_key(folder + "/key.pem");
  return tls;
}

fault fault_for(int status) {
  static const std::map<int, fault> known{{400, fault::invalid},
                                          {403, fault::forbidden},
                                          {404, fault::not_found},
                                          {409, fault::conflict}};
  const auto found = known.find(status);
  return found != known.end() ? found->second : fault::internal;
}

result<> decode_body(const result<std::string>& body, google::protobuf::Message& into) {
  if (!body) return fail(body);
  const auto read = json::decode(*body, into);
  if (read) return {};
  return fail(fault::internal, "cannot read the engine's reply: {}", read.error().message);
}

result<std::string> await_reply(http::peer& peer, http::request asked) {
  auto promised = std::make_shared<std::promise<result<http::response>>>();
  auto reply = promised->get_future();
  peer.send(std::move(asked), {}, [promised = std::move(promised)](result<http::response> got) {
    promised->set_value(std::move(got));
  });
  try {
    return body_of(reply.get());
  } catch (const std::future_error&) {
    return fail(fault::unavailable, "the client is stopping");
  }
}

}  // namespace

result<std::unique_ptr<engine>> engine::open(const std::string& driver,
                                             const pb::DockerPlugin& settings) {
  auto address = settings.endpoint().empty() ? usual_address(driver) : settings.endpoint();
  const auto tls = tls_for(driver, settings);
  if (address.starts_with("tcp://")) {
    address = (tls.ByteSizeLong() > 0 ? "https" : "http") + address.substr(3);
  }
  auto made = std::make_unique<engine>();
  for (auto* place : {&made->peer_, &made->newcomer_}) {
    auto peer = made->web_.streams_at(
        address, {.ca_file = tls.ca(), .certificate_file = tls.cert(), .key_file = tls.key()});
    if (!peer) return fail(fault::invalid, "the {} driver: {}", driver, peer.error().message);
    *place = std::move(*peer);
  }
  made->name_ = driver == "docker" ? "Docker" : "Podman";
  if (address.starts_with("unix://")) made->socket_path_ = address.substr(7);
  return made;
}

result<std::string> engine::call(http::request asked, deadline limit) const {
  asked.timeout = std::chrono::ceil<std::chrono::seconds>(limit - std::chrono::steady_clock::now());
  if (asked.timeout <= duration::zero()) return fail(fault::unavailable, "{} is too slow", name_);
  return await_reply(*peer_, std::move(asked));
}

bool engine::has_stopped_listening() const {
  const http::request ping{.target = "/_ping", .headers = {{"Connection", "close"}}};
  return failed_with(await_reply(*newcomer_, ping), fault::unavailable);
}

result<> engine::call(http::request asked, deadline limit, google::protobuf::Message& reply) const {
  return decode_body(call(std::move(asked), limit), reply);
}

result<> engine::order(http::request asked, deadline limit) const {
  return without_body(call(std::move(asked), limit));
}

// No target names an API version. Each engine then speaks its newest, whereas any one version is
// too old for some and too new for others.
http::request get(std::string target) { return {.target = std::move(target)}; }

http::request post(std::string target, const google::protobuf::Message* body) {
  if (body == nullptr) return {.method = "POST", .target = std::move(target)};
  return {.method = "POST",
          .target = std::move(target),
          .headers = {{"Content-Type", "application/json"}},
          .body = json::encode(*body)};
}

http::request erase(std::string target) {
  return {.method = "DELETE", .target = std::move(target)};
}

result<std::string> body_of(result<http::response> reply) {
  if (!reply) return fail(reply);
  if (reply->status < 300 || reply->status == 304) return std::move(reply->body);
  pb::engine::Complaint complaint;
  if (!json::decode(reply->body, complaint) || complaint.message().empty()) {
    complaint.set_message(fmt::format("HTTP {}: {:.200}", reply->status, spec::trim(reply->body)));
  }
  return fail(fault_for(reply->status), "{}", complaint.message());
}

result<> decode(result<http::response> reply, google::protobuf::Message& into) {
  return decode_body(body_of(std::move(reply)), into);
}

}  // namespace troupe::drivers::docker
