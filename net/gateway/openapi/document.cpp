#include "net/gateway/openapi/document.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <map>
#include <stdexcept>
#include <vector>

#include "net/gateway/access/rules.hpp"
#include "net/gateway/gateway.hpp"
#include "net/gateway/openapi/operations.hpp"
#include "net/gateway/openapi/schemas.hpp"
#include "net/gateway/route_lists.hpp"
#include "spec/text/words.hpp"

namespace troupe::gateway {
namespace openapi {
namespace {

using keys = std::vector<std::string_view>;

constexpr std::string_view introduction =
    "Nomad's HTTP API as Troupe serves it, and Troupe's own routes. POST is the same as PUT.\n\n"
    "A schema whose name ends in -Input is for requests, where any field may be left out or null, "
    "and names match in any letter case. Later releases may add fields to replies.\n\n"
    "Where a reply is a stream, x-oai-itemSchema describes each of its JSON values.\n\n"
    "What a route needs of a token counts only if ACLs are on. A management token needs no more.";

constexpr std::string_view fixed_components = R"(
  "securitySchemes": {
    "token": {"type": "apiKey", "in": "header", "name": "X-Nomad-Token"},
    "bearer": {"type": "http", "scheme": "bearer"}},
  "responses": {
    "Error": {"description": "An error, whose text names the cause",
              "content": {"text/plain": {"schema": {"type": "string"}}}}},
  "headers": {
    "X-Nomad-Index": {"description": "To send back as `index`, and so wait for a change",
                      "schema": {"type": "integer", "format": "uint64"}},
    "X-Nomad-NextToken": {"description": "On a page that is not the last",
                          "schema": {"type": "string"}}})";

json_object link_to(std::string_view kind, std::string_view key) {
  return json_object().add_text("$ref", fmt::format("#/components/{}/{}", kind, key));
}

const parameter& parameter_at(std::string_view key) {
  const auto all = parameters();
  const auto found = std::ranges::find(all, key, &parameter::key);
  if (found == all.end()) throw std::logic_error(fmt::format("no parameter has the key {}", key));
  return *found;
}

// Such as getJobSummary, and getJobById if the path ends in a parameter.
std::string name_of(const route& real, std::string_view path) {
  auto words = fmt::format("{}/{}", real.prefix, real.suffix);
  if (real.has_id && real.suffix.empty()) words.append("/by").append(path.substr(path.rfind('_')));
  auto name = absl::AsciiStrToLower(std::string(real.verb_name()));
  for (const auto each : absl::StrSplit(words, absl::ByAnyChar("/.-_}"), absl::SkipEmpty())) {
    if (each == "v1") continue;
    name.append(1, absl::ascii_toupper(each.front())).append(each.begin() + 1, each.end());
  }
  return name;
}

bool is_stream(std::string_view body) { return body.ends_with("..."); }
bool is_bytes(std::string_view body) {
  return body.find('/') != std::string_view::npos && body.find('=') == std::string_view::npos;
}

json_object stream_of(std::string_view schema) {
  constexpr std::string_view heartbeat =
      R"({"description":"A heartbeat","type":"object","maxProperties":0})";
  return json_object().add("x-oai-itemSchema",
                           fmt::format(R"({{"anyOf":[{},{}]}})", schema, heartbeat));
}

keys query_of(const route& real, const operation& told) {
  keys all;
  const auto add = [&](std::string_view list) {
    std::ranges::copy(spec::words(list), std::back_inserter(all));
  };
  for (const auto key : spec::words(told.parameters)) add(keys_for(key));
  if (real.read != nullptr) add("index wait");
  if (real.read != nullptr || real.allows_stale) add("stale");
  if (real.where == home::node || real.where == home::named) add("node_id.client");
  if (real.where == home::named) add("server_id");
  if (real.where == home::actor && std::ranges::count(all, "path.actor") == 0) add("node.actors");
  if (real.where != home::agent && !real.ignores_region) add("region");
  if (std::ranges::any_of(spec::words(told.reply),
                          [](auto body) { return !is_stream(body) && !is_bytes(body); })) {
    add("pretty");
  }
  return all;
}

class author {
 public:
  json_object describe(const route& real, const operation& told, std::string_view chapter_title) {
    const auto query = query_of(real, told);
    json_object all;
    all.add_text("operationId", name_of(real, told.path()))
        .add_text("summary", told.summary)
        .add_text("description", fmt::format("Needs {}.", needs_of(*real.rule)))
        .add("tags", fmt::format(R"(["{}"])", chapter_title))
        .add("parameters", parameters_of(told.path(), query));
    if (real.rule->how == access_rule::manner::open) all.add("security", "[]");
    if (told.statuses == "101") {
      all.add("x-troupe-caller-messages", schemas_.of(told.request, side::read));
    } else if (!told.request.empty()) {
      all.add("requestBody", json_object().add("content", content_of(told.request, side::read)));
    }
    return all.add("responses", responses_of(told, query));
  }

  [[nodiscard]] std::string components() const {
    json_object shared;
    for (const auto& [key, described] : parameters_) shared.add(key, described);
    return fmt::format(R"({{{},"parameters":{},"schemas":{}}})", fixed_components, shared.finish(),
                       schemas_.components().finish());
  }

 private:
  json_object describe(const parameter& given, std::string_view place) {
    return json_object()
        .add_text("name", given.name())
        .add_text("in", place)
        .add_text("description", given.meaning)
        .add("required", fmt::to_string(given.required || place == "path"))
        .add("schema", schemas_.of(given.type, side::read));
  }

  std::string parameters_of(std::string_view path, const keys& query) {
    std::vector<std::string> all;
    for (const auto part : spec::split(path, "/")) {
      if (!part.starts_with('{')) continue;
      all.push_back(describe(parameter_at(part.substr(1, part.size() - 2)), "path").finish());
    }
    for (const auto key : query) {
      parameters_[key] = describe(parameter_at(key), key.starts_with("X-") ? "header" : "query");
      all.push_back(link_to("parameters", key).finish());
    }
    return fmt::format("[{}]", fmt::join(all, ","));
  }

  json_object content_of(std::string_view bodies, side as) {
    json_object content;
    for (const auto body : spec::words(bodies)) {
      if (is_bytes(body)) {
        content.add(body, json_object());
        continue;
      }
      const auto parts = spec::split(body, "=");
      const auto type = parts.back().substr(0, parts.back().find("..."));
      const auto schema = schemas_.of(type, as).finish();
      content.add(parts.size() == 1 ? "application/json" : parts.front(),
                  is_stream(body) ? stream_of(schema) : json_object().add("schema", schema));
    }
    return content;
  }

  json_object responses_of(const operation& told, const keys& query) {
    json_object headers;
    for (const auto& [key, header] :
         {std::pair{"index", "X-Nomad-Index"}, {"next_token", "X-Nomad-NextToken"}}) {
      if (std::ranges::count(query, key) > 0) headers.add(header, link_to("headers", header));
    }
    json_object all;
    for (const auto status : spec::words(told.statuses)) {
      json_object one;
      one.add_text("description", status == "101"           ? "A WebSocket, with these messages"
                                  : status.starts_with('2') ? "Success"
                                  : status == "409"         ? "A conflict with what is stored"
                                                            : "It is not healthy");
      if (!headers.empty()) one.add("headers", headers);
      if (!told.reply.empty() && status != "204") {
        one.add("content", content_of(told.reply, side::written));
      }
      all.add(status, one);
    }
    return all.add("default", link_to("responses", "Error"));
  }

  schemas schemas_;
  std::map<std::string_view, json_object> parameters_;
};

void serve(call& asked) {
  static const auto document = std::make_shared<const std::string>(describe(all_routes()));
  asked.reply_json(document);
}

}  // namespace

std::string describe(const route_table& routes) {
  author writer;
  std::map<std::string_view, json_object> by_path;
  std::vector<std::string> tags;
  for (const auto& [title, operations] : chapters()) {
    tags.push_back(json_object().add_text("name", title).finish());
    for (const auto& told : operations) {
      for (const auto& real : routes.all()) {
        if (real.rule == nullptr || !told.describes(real)) continue;
        by_path[told.path()].add(absl::AsciiStrToLower(std::string(real.verb_name())),
                                 writer.describe(real, told, title));
      }
    }
  }
  json_object paths;
  for (const auto& [path, verbs] : by_path) paths.add(path, verbs);
  return json_object()
      .add_text("openapi", "3.1.0")
      .add("info", json_object()
                       .add_text("title", "Troupe")
                       .add_text("version", TROUPE_VERSION)
                       .add_text("description", introduction))
      .add("servers", R"([{"url":"/"}])")
      .add("security", R"([{"token":[]},{"bearer":[]},{}])")
      .add("tags", fmt::format("[{}]", fmt::join(tags, ",")))
      .add("paths", paths)
      .add("components", writer.components())
      .finish();
}

}  // namespace openapi

void add_openapi_routes(route_table& routes) {
  routes.serve(method::get, "/v1/openapi.json", home::agent, openapi::serve).slow();
}

}  // namespace troupe::gateway
