// Any request to the API, with the address, token and certificates that the other commands use.
#include <unistd.h>

#include "apps/cli/commands/tables.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::cli {
namespace {

// Escapes only what would break the request's first line.
std::string target_of(std::string_view typed) {
  if (typed.starts_with('/')) typed.remove_prefix(1);
  if (!typed.starts_with("v1/")) {
    throw misuse("The path must begin with /v1/. Name the agent with -address");
  }
  std::string target;
  for (const char each : typed.substr(2)) {
    target += each > ' ' && each < '\x7f' ? std::string(1, each) : escape({&each, 1});
  }
  return target;
}

header_map headers_of(const arguments& args) {
  header_map headers;
  for (const std::string_view each : args.all("H")) {
    const auto colon = each.find(':');
    if (colon == each.npos || printable(each) != each) {
      throw misuse(R"(-H takes "Name: value", not "{}")", each);
    }
    headers[spec::to_lower(each.substr(0, colon))] = spec::trim(each.substr(colon + 1));
  }
  return headers;
}

int request(context& call) {
  const auto& args = call.args;
  http_request asked{.path = target_of(args.operand(0)), .headers = headers_of(args)};
  auto method = args.text("X");
  if (method != "GET" && isatty(STDIN_FILENO) == 0) asked.body = call.out.read("-");
  if (method.empty()) method = asked.body.empty() ? "GET" : "POST";
  if (!spec::is_one_of(method, "GET PUT POST DELETE")) {
    throw misuse("-X is GET, PUT, POST or DELETE");
  }
  asked.method = method;

  // They go after the path's own parameters, which then outrank them.
  auto settings = call.agent().chosen();
  for (const auto& [name, value] : query{{"region", std::exchange(settings.region, {})},
                                         {"namespace", std::exchange(settings.space, {})},
                                         {"filter", args.text("filter")}}) {
    const char joint = asked.path.find('?') == std::string::npos ? '?' : '&';
    if (!value.empty()) asked.path += fmt::format("{}{}={}", joint, name, escape(value));
  }
  if (asked.headers.contains("x-nomad-token")) settings.token.clear();

  const auto reply = api(settings).send(asked, call.to_output());
  if (!args.on("verbose")) return 0;
  call.out.complain(fmt::format("< {}", reply.status));
  for (const auto& [name, value] : reply.headers) {
    call.out.complain(fmt::format("< {}: {}", name, value));
  }
  return 0;
}

}  // namespace

commands raw_api_commands() {
  return {
      {"operator api",
       "<route>",
       "Send a request to the HTTP API",
       "The route is a path such as /v1/jobs?prefix=web. What is piped in is the body.",
       {{"X", "method", "The method; GET by default, or POST with a body."},
        {"H", "header", "Add a header, as \"Name: value\". May be given again."},
        filter_flag,
        {"verbose", "", "Print the reply's status and headers on standard error."},
        refuse("dryrun", "", "Troupe does not write curl commands.")},
       request},
  };
}

}  // namespace troupe::cli
