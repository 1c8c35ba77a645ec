// Mutual TLS for the transport. gRPC does the handshakes, and Troupe judges the certificates,
// because gRPC does not say what is wrong with one.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "drivers/base/descriptor.hpp"
#include "net/tls/credentials.hpp"

namespace grpc {
class AuthContext;
class ChannelCredentials;
class ServerCredentials;
namespace experimental {
class CertificateProviderInterface;
}
}  // namespace grpc

namespace troupe::rpc {

class security {
 public:
  // `reloaded` runs after each reload of the credentials.
  security(std::shared_ptr<tls::credentials> own, std::function<void()> reloaded);
  security(const security&) = delete;
  security& operator=(const security&) = delete;
  ~security();

  [[nodiscard]] std::shared_ptr<const tls::material> current() const { return own_->current(); }
  [[nodiscard]] std::shared_ptr<grpc::ServerCredentials> for_serving() const;
  // `region` is as for transport::connect.
  [[nodiscard]] std::shared_ptr<grpc::ChannelCredentials> for_dialling(std::string region) const;

  // A server in rpc_upgrade_mode tries each way in turn, as its peer may not have TLS yet.
  [[nodiscard]] bool dials_plain(const std::string& address);
  void dialling_failed(const std::string& address, bool with_tls);

  // The one check of who may call what, by the method's service.
  [[nodiscard]] result<> admit(const grpc::AuthContext* caller, std::string_view method) const;
  static bool is_plain(const grpc::AuthContext* caller);

 private:
  void publish();

  std::shared_ptr<tls::credentials> own_;
  // gRPC 1.51 renews an identity only from files, which it reads once a second. These are in
  // memory, so that it sees only what a reload has checked.
  drivers::descriptor identity_file_;
  drivers::descriptor authorities_file_;
  std::time_t generation_ = 0;
  std::shared_ptr<grpc::experimental::CertificateProviderInterface> provider_;
  std::mutex mutex_;
  std::set<std::string> plain_servers_;
};

// Puts what gRPC says of a connection that it could not make into plain words.
std::string explain_dialling(std::string said, bool with_tls);

}  // namespace troupe::rpc
