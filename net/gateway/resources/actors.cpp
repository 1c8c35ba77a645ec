#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <spdlog/spdlog.h>
#include <array>
#include <sstream>

#include "net/gateway/inspection/description.hpp"
#include "net/gateway/inspection/trace_stream.hpp"
#include "net/gateway/inspection/view.hpp"
#include "net/gateway/routes.hpp"

namespace troupe::gateway {
namespace {

using namespace inspection;

constexpr std::uint64_t most_rows_in_view = 1000;
constexpr std::size_t most_open_branches = 100;

// As `order` has them.
constexpr std::array<std::string_view, 6> order_names{"path", "mailbox",  "rate",
                                                      "busy", "restarts", "wait"};

criteria criteria_of(const call& asked, const scope& actors) {
  criteria wanted{.kind = asked.text("kind"),
                  .prefix = asked.text("prefix"),
                  .search = asked.text("search"),
                  .space = asked.space(),
                  .job = asked.text("job"),
                  .waiting = asked.flag("waiting"),
                  .warned = asked.flag("warned"),
                  .reverse = asked.flag("reverse")};
  if (!asked.text("filter").empty()) {
    refuse(fault::invalid, "actors take no ?filter: use ?kind, ?prefix, ?search or ?job");
  }
  if (!wanted.job.empty() && wanted.space == "*") {
    refuse(fault::invalid, "?job needs the job's namespace, not *");
  }
  if (!wanted.kind.empty() && actors.kind_named(wanted.kind) < 0) {
    std::vector<std::string> kinds;
    for (const auto& roster : actors.rosters) kinds.push_back(roster->kind());
    refuse(fault::invalid, R"({} has no actors of the kind "{}", only of these: {})", actors.root,
           wanted.kind, fmt::join(kinds, ", "));
  }
  if (const auto& parent = asked.text("parent"); !parent.empty()) {
    wanted.parent = require(actors.resolve(parent));
  }
  if (const auto& name = asked.text("sort"); !name.empty()) {
    const auto* const found = std::ranges::find(order_names, name);
    if (found == order_names.end()) {
      refuse(fault::invalid, R"(?sort must be one of {}, not "{}")", fmt::join(order_names, ", "),
             name);
    }
    wanted.by = static_cast<order>(found - order_names.begin());
  }
  return wanted;
}

std::string token_for(const ranked& first) {
  return absl::WebSafeBase64Escape(
      fmt::format("{} {} {}", first.rank, first.where.kind, first.where.key));
}

ranked parse_token(const std::string& token) {
  std::string text;
  ranked first;
  absl::WebSafeBase64Unescape(token, &text);
  std::istringstream fields(text);
  if (!(fields >> first.rank >> first.where.kind).ignore() ||
      !std::getline(fields, first.where.key, '\0')) {
    refuse(fault::invalid, "?next_token must be the X-Nomad-NextToken of an earlier reply");
  }
  return first;
}

void list(call& asked) {
  const auto actors = scope_for(asked);
  selection matches(*actors, criteria_of(asked, *actors));
  if (const auto& token = asked.text("next_token"); !token.empty()) {
    matches.drop_before(parse_token(token));
  }
  auto count = std::min<std::uint64_t>(asked.number("per_page").value_or(0), matches.size());
  if (count == 0) count = matches.size();
  const auto page = matches.window(0, count + 1);
  json_list rows;
  for (const auto& each : page.first(count)) {
    const auto shown = describe(*actors, each.where);
    if (shown.state() != retired) rows.add(shown);
  }
  http::fields headers;
  if (page.size() > count) headers.emplace_back("X-Nomad-NextToken", token_for(page.back()));
  asked.reply_json(std::make_shared<const std::string>(rows.finish()), std::move(headers));
}

void show_view(call& asked) {
  const auto actors = scope_for(asked);
  viewport port{.offset = asked.number("offset").value_or(0),
                .rows = asked.number("rows").value_or(100),
                .as_tree = asked.flag("tree")};
  if (port.rows > most_rows_in_view) refuse(fault::invalid, "?rows may be {}", most_rows_in_view);
  for (const auto& path : absl::StrSplit(asked.text("open"), ',', absl::SkipEmpty())) {
    port.open.insert(require(actors->resolve(percent_decode(std::string(path), false))));
  }
  if (port.open.size() > most_open_branches) {
    refuse(fault::invalid, "?open may name {} branches", most_open_branches);
  }
  if (const auto& path = asked.text("around"); !path.empty()) {
    port.around = require(actors->resolve(path));
  }
  asked.reply(view_of(*actors, criteria_of(asked, *actors), std::move(port)));
}

address named_by(const call& asked, const scope& actors) {
  const auto& path = asked.text("path");
  if (path.empty()) refuse(fault::invalid, "?path must name an actor, as /v1/actors lists it");
  return require(actors.resolve(path));
}

[[noreturn]] void refuse_absent(const call& asked) {
  refuse(fault::not_found, "there is no actor at {}: what has finished or is at rest has none",
         asked.text("path"));
}

void show(call& asked) {
  const auto actors = scope_for(asked);
  const auto shown = describe_fully(*actors, named_by(asked, *actors));
  if (shown.state() == retired && !asked.flag("retired")) refuse_absent(asked);
  asked.reply(shown);
}

void restart(call& asked) {
  const auto actors = scope_for(asked);
  const auto where = named_by(asked, *actors);
  if (!where.is_actor()) {
    refuse(fault::invalid, "{} is a supervisor: name one of its actors", asked.text("path"));
  }
  const auto before = describe(*actors, where);
  auto& roster = *actors->rosters[where.kind];
  if (!roster.kill(where.key) && !roster.revive(where.key)) refuse_absent(asked);
  spdlog::info("an operator restarts the actor {:?}", before.path());
  asked.reply(before);
}

void trace(call& asked) {
  const auto actors = scope_for(asked);
  stream_trace(asked, *actors, named_by(asked, *actors));
}

}  // namespace

void add_actor_routes(route_table& routes) {
  routes.serve(method::get, "/v1/actors", home::actor, list).slow();
  routes.serve(method::get, "/v1/actors/view", home::actor, show_view).slow();
  routes.serve(method::get, "/v1/actor", home::actor, show).slow();
  routes.serve(method::put, "/v1/actor/restart", home::actor, restart);
  routes.serve(method::get, "/v1/actor/trace", home::actor, trace);
}

}  // namespace troupe::gateway
