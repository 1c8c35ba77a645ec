#include "net/rpc/security.hpp"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <grpcpp/security/auth_context.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>
#include <spdlog/spdlog.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <array>
#include <cstring>
#include <vector>

#include "net/rpc/methods.hpp"

namespace troupe::rpc {
namespace {

namespace api = grpc::experimental;

constexpr std::string_view verdict_mark = "TLS: ";

std::string text_of(grpc::string_ref text) { return {text.begin(), text.end()}; }

std::string path_of(const drivers::descriptor& file) {
  return fmt::format("/proc/self/fd/{}", file.get());
}

// At once, and under the same number. gRPC tells by the time whether a file changed as it read.
void replace(drivers::descriptor& file, const std::string& text, std::time_t generation) {
  drivers::descriptor next(::memfd_create("tls", MFD_CLOEXEC));
  const std::array<timespec, 2> times{{{.tv_sec = generation}, {.tv_sec = generation}}};
  if (::write(next.get(), text.data(), text.size()) != std::ssize(text) ||
      ::fchmod(next.get(), S_IRUSR) != 0 || ::futimens(next.get(), times.data()) != 0 ||
      (file && ::dup3(next.get(), file.get(), O_CLOEXEC) < 0)) {
    return spdlog::error("cannot hand the certificate to gRPC: {}", std::strerror(errno));
  }
  if (!file) file = std::move(next);
}

// gRPC asks it at the end of each handshake, and drops the connection unless it agrees.
class judge final : public api::ExternalCertificateVerifier {
 public:
  using ruling = std::function<result<>(const tls::certificates&)>;
  explicit judge(ruling rule) : rule_(std::move(rule)) {}

  bool Verify(api::TlsCustomVerificationCheckRequest* request,
              std::function<void(grpc::Status)> /*later*/, grpc::Status* verdict) override {
    // On a server, the chain lacks the caller's own certificate.
    const auto ruled = tls::parse_certificates(text_of(request->peer_cert()) +
                                               text_of(request->peer_cert_full_chain()))
                           .and_then(rule_);
    *verdict = ruled ? grpc::Status::OK
                     : grpc::Status(grpc::UNAUTHENTICATED,
                                    std::string(verdict_mark) + ruled.error().message);
    return true;
  }
  void Cancel(api::TlsCustomVerificationCheckRequest* /*request*/) override {}

 private:
  ruling rule_;
};

void judge_by(api::TlsCredentialsOptions& options, judge::ruling rule) {
  options.watch_identity_key_cert_pairs();
  options.watch_root_certs();
  options.set_certificate_verifier(
      api::ExternalCertificateVerifier::Create<judge>(std::move(rule)));
}

// From such as "failed to connect to all addresses; last error: UNKNOWN: ipv4:10.0.0.1:4647: Failed
// to connect to remote host: Connection refused".
std::string cause_in(const std::string& said) {
  std::vector<std::string> parts = absl::StrSplit(said, ": ");
  std::erase_if(parts, [](const std::string& part) {
    return absl::StartsWithIgnoreCase(part, "failed to connect") || part == "UNKNOWN" ||
           part == "UNAVAILABLE" || part.starts_with("ipv4:") || part.starts_with("ipv6:");
  });
  return absl::StrJoin(parts, ": ");
}

}  // namespace

security::security(std::shared_ptr<tls::credentials> own, std::function<void()> reloaded)
    : own_(std::move(own)) {
  publish();
  provider_ = std::make_shared<api::FileWatcherCertificateProvider>(
      path_of(identity_file_), path_of(identity_file_), path_of(authorities_file_), 1);
  own_->on_reload([this, reloaded = std::move(reloaded)] {
    publish();
    reloaded();
  });
}

security::~security() { own_->on_reload(nullptr); }

void security::publish() {
  const auto now = current();
  ++generation_;
  replace(identity_file_, tls::to_pem(now->own.key) + tls::to_pem(now->own.chain), generation_);
  replace(authorities_file_, tls::to_pem(now->trusted), generation_);
}

std::shared_ptr<grpc::ServerCredentials> security::for_serving() const {
  api::TlsServerCredentialsOptions options(provider_);
  options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_BUT_DONT_VERIFY);
  judge_by(options, [own = own_](const tls::certificates& chain) {
    auto sound = own->current()->judges.verify(chain, tls::side::dialling);
    if (!sound) tls::note_refusal("RPC", "a caller", sound.error().message);
    return sound;
  });
  return api::TlsServerCredentials(options);
}

std::shared_ptr<grpc::ChannelCredentials> security::for_dialling(std::string region) const {
  api::TlsChannelCredentialsOptions options;
  options.set_certificate_provider(provider_);
  options.set_verify_server_certs(false);
  options.set_check_call_host(false);
  judge_by(options, [own = own_, region = std::move(region)](const tls::certificates& chain) {
    const auto now = own->current();
    const auto needed = region.empty() ? tls::role::peer : tls::role::server;
    auto sound = now->judges.verify(chain, tls::side::serving);
    if (sound) sound = now->rules.check(tls::names_of(chain.front()), needed, region);
    if (!sound) return result<>(fail(fault::forbidden, "of the server, {}", sound.error().message));
    // The server would only hang up.
    sound = tls::check_dates(now->own.chain.front());
    if (!sound) return result<>(fail(fault::forbidden, "of this agent, {}", sound.error().message));
    return sound;
  });
  return api::TlsCredentials(options);
}

bool security::dials_plain(const std::string& address) {
  const std::scoped_lock lock(mutex_);
  return plain_servers_.contains(address) && current()->dials_plain_rpc;
}

void security::dialling_failed(const std::string& address, bool with_tls) {
  const std::scoped_lock lock(mutex_);
  if (with_tls && current()->dials_plain_rpc) {
    plain_servers_.insert(address);
  } else {
    plain_servers_.erase(address);
  }
}

bool security::is_plain(const grpc::AuthContext* caller) {
  return caller == nullptr || caller->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME).empty();
}

result<> security::admit(const grpc::AuthContext* caller, std::string_view method) const {
  const auto now = current();
  if (is_plain(caller)) {
    if (now->accepts_plain_rpc) return {};
    return fail(fault::forbidden, "TLS is required, and the caller speaks plain text");
  }
  tls::names shown;
  for (const auto& name : caller->FindPropertyValues(GRPC_X509_CN_PROPERTY_NAME)) {
    shown.common = text_of(name);
  }
  for (const auto& name : caller->FindPropertyValues(GRPC_PEER_DNS_PROPERTY_NAME)) {
    shown.dns.push_back(text_of(name));
  }
  if (method.starts_with(methods::for_agents)) {
    // Another region's server may forward requests, but not pass for a node of this one.
    const bool is_foreign = now->rules.check(shown, tls::role::server, tls::any_region) &&
                            !now->rules.check(shown, tls::role::peer);
    return now->rules.check(
        shown, is_foreign && method != methods::forward ? tls::role::peer : tls::role::agent);
  }
  if (method.starts_with(methods::for_servers))
    return now->rules.check(shown, tls::role::server, tls::any_region);
  return now->rules.check(shown, tls::role::peer);
}

std::string explain_dialling(std::string said, bool with_tls) {
  const auto says = [&](const char* words) { return absl::StrContains(said, words); };
  if (!says("failed to connect")) return said;
  if (const auto at = said.find(verdict_mark); at != std::string::npos) return said.substr(at);
  if (says("wrong version number")) return "TLS: the server speaks plain text";
  if (says("http1.x server"))
    return "that is an HTTP port: give the RPC port, which is usually 4647";
  if (!says("Socket closed") && !says("reset by peer") && !says("Broken pipe")) {
    return "failed to connect: " + cause_in(said);
  }
  return with_tls ? "the server hung up at once: its log says why, if it refused this certificate"
                  : "the server hung up at once, as it does if it requires TLS";
}

}  // namespace troupe::rpc
