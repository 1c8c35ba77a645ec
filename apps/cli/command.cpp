#include "apps/cli/command.hpp"

#include <array>
#include <cstdlib>

#include "apps/cli/templates.hpp"
#include "state/records.hpp"

namespace troupe::cli {
namespace {

constexpr std::array general{
    flag{"address", "url", "The agent to talk to; http://127.0.0.1:4646 by default.", "NOMAD_ADDR"},
    flag{"region", "name", "The region to work in; the agent's own by default.", "NOMAD_REGION"},
    flag{"namespace", "namespace", "The namespace to work in, or * to search them all.",
         "NOMAD_NAMESPACE"},
    flag{"token", "secret", "The ACL token to send.", "NOMAD_TOKEN"},
    flag{"no-color", "", "Never use colour.", "NOMAD_CLI_NO_COLOR"},
    flag{"force-color", "", "Use colour even when not on a terminal.", "NOMAD_CLI_FORCE_COLOR"},
    flag{"ca-cert", "path", "The CAs to trust for an https address, in PEM.", "NOMAD_CACERT"},
    flag{"ca-path", "path", "A folder of such files, unless -ca-cert is given.", "NOMAD_CAPATH"},
    flag{"client-cert", "path", "The certificate to show to the agent.", "NOMAD_CLIENT_CERT"},
    flag{"client-key", "path", "That certificate's key.", "NOMAD_CLIENT_KEY"},
    flag{"tls-server-name", "name", "The name to expect in the agent's certificate.",
         "NOMAD_TLS_SERVER_NAME"},
    flag{"tls-skip-verify", "", "Trust any certificate, and so any impostor.", "NOMAD_SKIP_VERIFY"},
    flag{"insecure", "", "The same as -tls-skip-verify."},
    refuse("http-auth", "user:password", "Troupe sends no HTTP passwords.", "NOMAD_HTTP_AUTH"),
};

}  // namespace

std::span<const flag> general_flags() { return general; }

api& context::agent() {
  if (agent_) return *agent_;
  const auto address = args.text("address");
  return agent_.emplace(api::settings{
      .address = address.empty() ? "http://127.0.0.1:4646" : address,
      .token = args.text("token"),
      .region = args.text("region"),
      .space = args.text("namespace"),
      .tls = {.ca_file = args.text("ca-cert"),
              .ca_folder = args.text("ca-path"),
              .certificate_file = args.text("client-cert"),
              .key_file = args.text("client-key"),
              .server_name = args.text("tls-server-name"),
              .verify = !args.on("tls-skip-verify") && !args.on("insecure")},
  });
}

std::string context::id(const std::string& whole) const {
  return args.on("verbose") ? whole : state::short_id(whole);
}

std::string context::moment(std::int64_t nanos) const {
  return args.on("verbose") ? date(nanos) : age(from_nanos(nanos), now());
}

void context::print_json(std::string_view text) const {
  const std::string source = args.text("t");
  out.data((source.empty() ? must(json::pretty(text)) : through_template(source, text)) + '\n');
}

byte_sink context::to_output() const {
  return [this](std::string_view bytes) {
    out.data(bytes);
    out.flush();
  };
}

int context::print_page(const std::string& path, query parameters,
                        const std::function<std::string(const http_reply&)>& as_text) {
  parameters.insert({{"filter", args.text("filter")},
                     {"per_page", args.text("per-page")},
                     {"next_token", args.text("page-token")}});
  const http_reply reply = agent().fetch(path, std::move(parameters));
  const auto more =
      fmt::format("\nThere is more. For the next page, add: -page-token {}\n", reply.next_token);
  if (args.on("json")) {
    print_json(reply.body);
    if (!reply.next_token.empty()) out.complain(more);
  } else {
    out.write(as_text(reply));
    if (!reply.next_token.empty()) out.write(more);
  }
  return 0;
}

}  // namespace troupe::cli
