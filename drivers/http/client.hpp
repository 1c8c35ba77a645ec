#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "drivers/http/peer.hpp"

namespace troupe::drivers::http {

class streaming_peer;

struct tls_settings {
  std::string ca_file;  // With neither this nor ca_folder, the system's authorities are trusted.
  std::string ca_folder;
  std::string certificate_file;
  std::string key_file;
  std::string server_name;
  bool verify = true;
};

// Keeps connections to any number of peers on one thread, which starts with the first request.
class client {
 public:
  client();
  client(const client&) = delete;
  client& operator=(const client&) = delete;
  ~client();

  // `address` is "http://HOST:PORT", "https://HOST:PORT" or "unix:///PATH". It dials nothing yet,
  // and fails only for a bad address or TLS file.
  result<std::shared_ptr<peer>> at(std::string_view address, const tls_settings& tls = {});
  // The same, for a caller that needs stream.hpp.
  result<std::shared_ptr<streaming_peer>> streams_at(std::string_view address,
                                                     const tls_settings& tls = {});
  // Ends its thread. Nothing is answered from now on.
  void stop();

  struct engine;

 private:
  std::shared_ptr<engine> engine_;
};

// For one segment of a path, or one name or value of a query.
std::string escape(std::string_view text);

}  // namespace troupe::drivers::http
