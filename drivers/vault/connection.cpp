#include "drivers/vault/connection.hpp"

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "drivers/base/setting.hpp"
#include "drivers/vault/reply.hpp"
#include "state/json/codec.hpp"

namespace troupe::drivers::vault {
namespace {

constexpr const char* space_header = "X-Vault-Namespace";
constexpr const char* usual_address = "https://vault.service.consul:8200";

class peer_in_space final : public http::peer {
 public:
  peer_in_space(std::shared_ptr<http::peer> plain, std::string space)
      : plain_(std::move(plain)), space_(std::move(space)) {}

  void send(http::request asked, std::stop_token cancel,
            std::function<void(result<http::response>)> done) override {
    const auto names_space = [](const auto& header) { return header.first == space_header; };
    if (std::ranges::none_of(asked.headers, names_space)) {
      asked.headers.emplace_back(space_header, space_);
    }
    plain_->send(std::move(asked), std::move(cancel), std::move(done));
  }

 private:
  std::shared_ptr<http::peer> plain_;
  std::string space_;
};

}  // namespace

result<connection> connect(http::client& web, const pb::AgentConfig::Vault& block) {
  if (!block.enabled()) {
    return fail(fault::invalid, "Vault is not enabled in this agent's `vault` block");
  }
  bool skip_verify = block.tls_skip_verify();
  const auto asked = setting("", "VAULT_SKIP_VERIFY");
  if (!block.has_tls_skip_verify() && !asked.empty() && !absl::SimpleAtob(asked, &skip_verify)) {
    return fail(fault::invalid, "VAULT_SKIP_VERIFY must be true or false, not {:?}", asked);
  }
  connection made{.address = setting(block.address(), "VAULT_ADDR"),
                  .space = setting(block.namespace_(), "VAULT_NAMESPACE")};
  if (made.address.empty()) made.address = usual_address;
  while (made.address.ends_with('/')) made.address.pop_back();
  auto plain = web.at(made.address,
                      {.ca_file = setting(block.ca_file(), "VAULT_CACERT"),
                       .ca_folder = setting(block.ca_path(), "VAULT_CAPATH"),
                       .certificate_file = setting(block.cert_file(), "VAULT_CLIENT_CERT"),
                       .key_file = setting(block.key_file(), "VAULT_CLIENT_KEY"),
                       .server_name = setting(block.tls_server_name(), "VAULT_TLS_SERVER_NAME"),
                       .verify = !skip_verify});
  if (!plain) return fail(fault::invalid, "vault: {}", plain.error().message);
  made.peer = std::move(*plain);
  if (!made.space.empty()) made.peer = std::make_shared<peer_in_space>(made.peer, made.space);
  return made;
}

http::request request_as(const std::string& token, const std::string& space, std::string method,
                         std::string target, std::string body) {
  http::request asked{
      .method = std::move(method), .target = std::move(target), .body = std::move(body)};
  if (!token.empty()) asked.headers.emplace_back("X-Vault-Token", token);
  if (!space.empty()) asked.headers.emplace_back(space_header, space);
  return asked;
}

std::string complaint_in(const http::response& reply) {
  pb::VaultReply said;
  if (!json::decode(reply.body, said) || said.errors().empty()) {
    return fmt::format("status {}", reply.status);
  }
  // Vault lays some errors out over several lines.
  const auto all = absl::StrJoin(said.errors(), "; ");
  const std::vector<std::string> words =
      absl::StrSplit(all, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
  return fmt::format("{} ({})", absl::StrJoin(words, " "), reply.status);
}

result<pb::VaultReply> read_reply(const result<http::response>& reply) {
  if (!reply) return fail(fault::unavailable, "Vault does not answer: {}", reply.error().message);
  if (reply->status / 100 != 2) {
    const auto other = reply->status == 400 ? fault::invalid : fault::unavailable;
    return fail(reply->status == 403 ? fault::forbidden : other, "Vault refuses: {}",
                complaint_in(*reply));
  }
  pb::VaultReply said;
  // The decoder's own error could quote a token.
  if (!reply->body.empty() && !json::decode(reply->body, said)) {
    return fail(fault::unavailable, "the reply from Vault's address is not Vault's JSON");
  }
  return said;
}

}  // namespace troupe::drivers::vault
