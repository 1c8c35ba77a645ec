#include <sys/stat.h>
#include <unistd.h>

#include "apps/cli/certifier.hpp"
#include "apps/cli/commands/tables.hpp"
#include "apps/cli/files.hpp"
#include "state/base/entropy.hpp"

namespace troupe::cli {
namespace {

constexpr int authority_days = 1825;
constexpr int certificate_days = 365;

// Both files, or neither.
void save(context& call, const tls::identity& made, const std::string& stem,
          std::string_view what) {
  const auto certificate_path = stem + ".pem";
  const auto key_path = stem + "-key.pem";
  write_new_file(certificate_path, tls::to_pem(made.chain), S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
  try {
    write_new_file(key_path, tls::to_pem(made.key), S_IRUSR | S_IWUSR);
  } catch (const failure&) {
    ::unlink(certificate_path.c_str());
    throw;
  }
  call.out.line("==> {} saved to {}", what, certificate_path);
  call.out.line("==> {} key saved to {}", what, key_path);
}

// It becomes part of a file's name.
std::string label(const arguments& args, std::string_view name, std::string_view otherwise) {
  auto given = args.text(name, otherwise);
  if (given.empty() || given.find('/') != std::string::npos)
    throw misuse("-{} cannot be {:?}", name, given);
  return given;
}

void add_once(std::vector<std::string>& to, const std::vector<std::string>& more) {
  for (const auto& each : more) {
    if (std::ranges::find(to, each) == to.end()) to.push_back(each);
  }
}

int create_authority(context& call) {
  const auto& args = call.args;
  const auto domain = label(args, "domain", "nomad");
  // Two CAs of one name could be taken for each other while both are trusted.
  const auto own_name = "Nomad Agent CA " + system_entropy().uuid();
  certificate_order order{.subject = {{"C", args.text("country")},
                                      {"ST", args.text("province")},
                                      {"L", args.text("locality")},
                                      {"street", args.text("street-address")},
                                      {"postalCode", args.text("postal-code")},
                                      {"O", args.text("organization")},
                                      {"OU", args.text("organizational-unit")},
                                      {"CN", args.text("common-name", own_name)}},
                          .days = args.given("days") ? args.count("days") : authority_days};
  if (args.on("name-constraint")) {
    add_once(order.dns_names, {domain, "nomad", "localhost"});
    add_once(order.dns_names, args.all("additional-domain"));
  } else if (args.given("additional-domain")) {
    throw misuse("-additional-domain needs -name-constraint");
  }
  save(call, make_authority(order), domain + "-agent-ca", "CA certificate");
  return 0;
}

int create_certificate(context& call) {
  const auto& args = call.args;
  std::vector<std::string> roles{"server", "client", "cli"};
  std::erase_if(roles, [&](const auto& role) { return !args.on(role); });
  if (roles.size() != 1) throw misuse("Give one of -server, -client and -cli");
  const auto& role = roles.front();
  const auto domain = label(args, "domain", "nomad");
  const auto region = label(args, args.given("region") ? "region" : "cluster-region", "global");
  const auto name = fmt::format("{}.{}.{}", role, region, domain);
  certificate_order order{.subject = {{"CN", name}},
                          .days = args.given("days") ? args.count("days") : certificate_days};
  add_once(order.dns_names, {name, fmt::format("{}.{}.nomad", role, region), "localhost"});
  add_once(order.dns_names, args.all("additional-dnsname"));
  if (role != "cli") order.ip_addresses = {"127.0.0.1"};
  add_once(order.ip_addresses, args.all("additional-ipaddress"));

  const auto authority = args.text("ca", domain + "-agent-ca.pem");
  const auto key = args.text("key", domain + "-agent-ca-key.pem");
  const auto made = make_certificate(order, must(tls::read_identity(authority, key)));
  call.out.line("==> Using CA file {} and CA key {}", authority, key);
  save(call, made, fmt::format("{}-{}-{}", region, role, domain), "Certificate");
  if (role == "server") {
    call.out.complain("Whoever holds this key can act as a server, and so read every secret.");
  }
  return 0;
}

int show(context& call, bool as_authority) {
  const auto told = tls::describe(must(tls::read_certificates(call.args.operand(0))).front());
  const auto bracketed = [](const auto& words) { return fmt::format("[{}]", joined(words, " ")); };
  rows lines{{"Serial Number", told.serial_number},
             {"Issuer CN", told.issuer},
             {"Common Name", told.subject},
             {"Expiry Date", date(to_nanos(told.not_after), "UTC")}};
  if (as_authority) {
    lines.push_back({"Permitted DNS Domains", bracketed(told.permitted_domains)});
  } else {
    lines.push_back({"DNS Names", bracketed(told.dns_names)});
    lines.push_back({"IP Addresses", bracketed(told.ip_addresses)});
  }
  call.out.write(table(lines));
  return 0;
}

}  // namespace

commands tls_commands() {
  return {
      {.name = "tls ca create",
       .summary = "Make a certificate authority",
       .details = "Writes DOMAIN-agent-ca.pem and DOMAIN-agent-ca-key.pem here, and never over a "
                  "file that exists.",
       .flags = {{"days", "n", "How long it is valid; 1825 by default."},
                 {"domain", "name", "The cluster's domain; nomad by default."},
                 {"name-constraint", "", "Let it sign only for the domain, nomad and localhost."},
                 {"additional-domain", "name", "Another for -name-constraint. May be given again."},
                 {"common-name", "text", "The CA's name."},
                 {"country", "code", "Its country, in two letters."},
                 {"province", "text", "Its state or province."},
                 {"locality", "text", "Its town."},
                 {"street-address", "text", "Its street."},
                 {"postal-code", "text", "Its postal code."},
                 {"organization", "text", "Its organisation."},
                 {"organizational-unit", "text", "Its part of the organisation."}},
       .run = create_authority,
       .general_flags = false},
      {.name = "tls ca info",
       .operands = "<file>",
       .summary = "Show a certificate authority",
       .run = [](context& call) { return show(call, true); },
       .general_flags = false},
      {.name = "tls cert create",
       .summary = "Make a certificate for a server, a client or the CLI",
       .details = "Writes REGION-ROLE-DOMAIN.pem and REGION-ROLE-DOMAIN-key.pem here, and never "
                  "over a file that exists.",
       .flags = {{"server", "", "For a server."},
                 {"client", "", "For a client or a gateway."},
                 {"cli", "", "For the CLI."},
                 {"region", "name", "The agent's region; global by default."},
                 {"cluster-region", "name", "Nomad's older name for -region."},
                 {"domain", "name", "The cluster's domain; nomad by default."},
                 {"days", "n", "How long it is valid; 365 by default."},
                 {"ca", "path", "The CA's certificate; DOMAIN-agent-ca.pem by default."},
                 {"key", "path", "The CA's key; DOMAIN-agent-ca-key.pem by default."},
                 {"additional-dnsname", "name", "A name besides localhost. May be given again."},
                 {"additional-ipaddress", "address",
                  "An address besides an agent's 127.0.0.1. May be given again."}},
       .run = create_certificate,
       .general_flags = false},
      {.name = "tls cert info",
       .operands = "<file>",
       .summary = "Show a certificate",
       .run = [](context& call) { return show(call, false); },
       .general_flags = false},
  };
}

}  // namespace troupe::cli
