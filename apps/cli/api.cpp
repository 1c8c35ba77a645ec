#include "apps/cli/api.hpp"

#include "apps/cli/agent_error.hpp"

namespace troupe::cli {

http_request api::addressed(http_request request) const {
  request.path.insert(0, "/v1");
  request.parameters.emplace("region", settings_.region);
  request.parameters.emplace("namespace", settings_.space);
  return request;
}

std::unique_ptr<conversation> api::converse(const std::string& path, query parameters) {
  return http_.converse(addressed({"GET", path, std::move(parameters)}));
}

http_reply api::send(http_request request, const byte_sink& sink, unsigned allowed) {
  http_reply reply = http_.send(addressed(std::move(request)), sink);
  if (reply.status / 100 == 2 || reply.status == allowed) return reply;
  reply.body.erase(reply.body.find_last_not_of(" \r\n") + 1);
  if (reply.status == bad_request::code) throw bad_request(reply.body);
  throw agent_error(reply.status, reply.body);
}

http_reply api::fetch(const std::string& path, query parameters, const byte_sink& sink) {
  return send({"GET", path, std::move(parameters)}, sink);
}

http_reply api::put(const std::string& path, const google::protobuf::Message& body,
                    query parameters) {
  return send({"PUT", path, std::move(parameters), json::encode(body)});
}

http_reply api::put(const std::string& path, query parameters) {
  return send({"PUT", path, std::move(parameters)});
}

http_reply api::erase(const std::string& path, query parameters) {
  return send({"DELETE", path, std::move(parameters)});
}

http_reply api::await(const std::string& path, std::uint64_t& index, const std::string& limit) {
  http_reply reply = fetch(path, {{"index", std::to_string(index)}, {"wait", limit}});
  index = reply.index;
  return reply;
}

}  // namespace troupe::cli
