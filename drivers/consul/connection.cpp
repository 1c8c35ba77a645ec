#include "drivers/consul/connection.hpp"

#include <absl/strings/escaping.h>

#include "drivers/base/setting.hpp"
#include "spec/text/file.hpp"
#include "spec/text/words.hpp"

namespace troupe::drivers::consul {
namespace {

using fields = decltype(http::request::headers);

class signing_peer final : public http::peer {
 public:
  signing_peer(std::shared_ptr<http::peer> plain, fields credentials)
      : plain_(std::move(plain)), credentials_(std::move(credentials)) {}

  void send(http::request asked, std::stop_token cancel,
            std::function<void(result<http::response>)> done) override {
    asked.headers.insert(asked.headers.end(), credentials_.begin(), credentials_.end());
    plain_->send(std::move(asked), std::move(cancel), std::move(done));
  }

 private:
  std::shared_ptr<http::peer> plain_;
  fields credentials_;
};

result<bool> flag(std::optional<bool> written, const char* variable, bool usual) {
  const auto text = setting("", variable);
  if (written || text.empty()) return written.value_or(usual);
  if (spec::is_one_of(text, "1 t T true True TRUE")) return true;
  if (spec::is_one_of(text, "0 f F false False FALSE")) return false;
  return fail(fault::invalid, "{} must be true or false, and is {:?}", variable, text);
}

result<std::string> token_of(const pb::AgentConfig::Consul& block) {
  const auto file = setting("", "CONSUL_HTTP_TOKEN_FILE");
  if (!block.token().empty() || file.empty()) return setting(block.token(), "CONSUL_HTTP_TOKEN");
  return spec::read_file(file).map([](const auto& text) { return std::string(spec::trim(text)); });
}

result<connection> dial(http::client& web, const pb::AgentConfig::Consul& block) {
  const auto given = [](bool has, bool value) { return has ? std::optional(value) : std::nullopt; };
  const auto secure = flag(given(block.has_ssl(), block.ssl()), "CONSUL_HTTP_SSL", false);
  if (!secure) return fail(secure);
  const auto verify =
      flag(given(block.has_verify_ssl(), block.verify_ssl()), "CONSUL_HTTP_SSL_VERIFY", true);
  if (!verify) return fail(verify);

  auto address = setting(block.address(), "CONSUL_HTTP_ADDR");
  if (address.empty()) address = "127.0.0.1:8500";
  if (*secure && address.starts_with("http://")) {
    return fail(fault::invalid, "ssl is on, but the address {:?} is not", address);
  }
  if (address.find("://") == std::string::npos) address.insert(0, *secure ? "https://" : "http://");
  auto plain =
      web.at(address, {.ca_file = setting(block.ca_file(), "CONSUL_CACERT"),
                       .ca_folder = setting("", "CONSUL_CAPATH"),
                       .certificate_file = setting(block.cert_file(), "CONSUL_CLIENT_CERT"),
                       .key_file = setting(block.key_file(), "CONSUL_CLIENT_KEY"),
                       .server_name = setting("", "CONSUL_TLS_SERVER_NAME"),
                       .verify = *verify});
  if (!plain) return fail(plain);

  const auto token = token_of(block);
  if (!token) return fail(token);
  if (std::ranges::any_of(*token, spec::is_control)) {
    return fail(fault::invalid, "the token holds a control character");
  }
  fields credentials;
  if (!token->empty()) credentials.emplace_back("X-Consul-Token", *token);
  if (auto auth = setting(block.auth(), "CONSUL_HTTP_AUTH"); !auth.empty()) {
    if (auth.find(':') == std::string::npos) auth += ':';
    credentials.emplace_back("Authorization", "Basic " + absl::Base64Escape(auth));
  }
  return connection{
      .agent = std::make_shared<signing_peer>(std::move(*plain), std::move(credentials)),
      .address = address,
      .timeout = block.timeout() > 0 ? duration(block.timeout()) : std::chrono::seconds(5)};
}

}  // namespace

result<connection> connect(http::client& web, const pb::AgentConfig::Consul& block) {
  auto made = dial(web, block);
  if (!made) return fail(fault::invalid, "consul: {}", made.error().message);
  return made;
}

}  // namespace troupe::drivers::consul
