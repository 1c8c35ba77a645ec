#include "net/gateway/call.hpp"

#include <absl/strings/numbers.h>
#include <spdlog/spdlog.h>
#include <algorithm>
#include <boost/url/pct_string_view.hpp>

#include "state/base/utf8.hpp"

namespace troupe::gateway {
namespace {

template <class Visit>
void visit_parameters(const call& asked, const Visit& visit) {
  auto rest = std::string_view(asked.request.target).substr(asked.path().size());
  while (!rest.empty()) {
    rest.remove_prefix(1);
    const auto pair = rest.substr(0, rest.find('&'));
    rest.remove_prefix(pair.size());
    const auto name = pair.substr(0, pair.find('='));
    const auto value = pair.substr(std::min(name.size() + 1, pair.size()));
    visit(percent_decode(name, true), percent_decode(value, true));
  }
}

}  // namespace

std::string percent_decode(std::string_view text, bool plus_is_space) {
  const auto encoded = boost::urls::make_pct_string_view(text);
  if (!encoded) refuse(fault::invalid, "the URL has a % that two hex digits do not follow");
  auto decoded = encoded->decode(boost::urls::encoding_opts(plus_is_space));
  if (!is_utf8(decoded) || decoded.find('\0') != std::string::npos) {
    refuse(fault::invalid, "the URL holds a NUL, or text that is not UTF-8");
  }
  return decoded;
}

void call::parse_query() {
  visit_parameters(*this, [this](std::string name, std::string value) {
    query.emplace(std::move(name), std::move(value));
  });
}

std::vector<std::string> call::all(std::string_view name) const {
  std::vector<std::string> values;
  visit_parameters(*this, [&](const std::string& given, std::string value) {
    if (given == name && !value.empty()) values.push_back(std::move(value));
  });
  return values;
}

const std::string& call::text(std::string_view name) const {
  static const std::string absent;
  const auto found = query.find(name);
  return found == query.end() ? absent : found->second;
}

const std::string& call::required(std::string_view name) const {
  const auto& given = text(name);
  if (given.empty()) refuse(fault::invalid, "the request needs ?{}", name);
  return given;
}

bool call::flag(std::string_view name, bool otherwise) const {
  const auto& given = text(name);
  bool value = otherwise;
  if (!given.empty() && !absl::SimpleAtob(given, &value)) {
    refuse(fault::invalid, "?{} must be true or false, not \"{}\"", name, given);
  }
  return value;
}

std::optional<std::uint64_t> call::number(std::string_view name) const {
  const auto& given = text(name);
  if (given.empty()) return std::nullopt;
  std::uint64_t value = 0;
  if (!absl::SimpleAtoi(given, &value)) {
    refuse(fault::invalid, "?{} must be a whole number, 0 or more, not \"{}\"", name, given);
  }
  return value;
}

std::string call::space() const {
  const auto& given = text("namespace");
  return given.empty() ? std::string(default_namespace) : given;
}

std::optional<std::string> call::only_space() const {
  return space() == "*" ? std::nullopt : std::optional(space());
}

void call::check_id(const std::string& given) const {
  if (given.empty() || given == id) return;
  refuse(fault::invalid, R"(the body names "{}", but the path names "{}")", given, id);
}

void call::reply_json(http::body json, http::fields headers) const {
  if (query.contains("pretty") && flag("pretty", true)) {
    json = std::make_shared<const std::string>(require(json::pretty(*json)) + '\n');
  }
  headers.emplace_back("Content-Type", "application/json");
  out->send({200, std::move(headers)}, std::move(json));
}

void call::reply_json(std::string json) const {
  reply_json(std::make_shared<const std::string>(std::move(json)));
}

void call::reply(const google::protobuf::Message& message) const {
  reply_json(json::encode(message));
}

void call::reply(const google::protobuf::Message& message, std::uint64_t index) const {
  reply_json(std::make_shared<const std::string>(json::encode(message)),
             {{"X-Nomad-Index", std::to_string(index)}});
}

void call::reply_as(int status, const google::protobuf::Message& message,
                    http::fields headers) const {
  headers.emplace_back("Content-Type", "application/json");
  out->send({status, std::move(headers)},
            std::make_shared<const std::string>(json::encode(message)));
}

void call::attempt(const std::function<void(call&)>& step) {
  try {
    step(*this);
  } catch (const refusal& refused) {
    out->send_error({refused.kind, refused.what()});
  } catch (const std::exception& failed) {
    spdlog::error("{} {} failed: {}", request.method, path(), failed.what());
    out->send_error({fault::internal, failed.what()});
  }
}

void call::on_worker(std::function<void(call&)> step) {
  agent.workers.post([self = shared_from_this(), step = std::move(step)] { self->attempt(step); });
}

void call::after(duration delay, std::function<void(call&)> step) {
  agent.timers->after(
      delay, [self = shared_from_this(), step = std::move(step)] { self->on_worker(step); });
}

}  // namespace troupe::gateway
