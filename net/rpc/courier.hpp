#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <set>

#include "net/http/exchange.hpp"
#include "net/rpc/transport.hpp"

namespace troupe::rpc {

// The status with which a server turns a forwarded request away, having done nothing with it.
inline constexpr int misdirected = 421;

// Whether carrying it out twice does no harm.
bool only_reads(const http::request& asked);

// Forwards requests to one server. Safe from any thread.
class courier : public std::enable_shared_from_this<courier> {
 public:
  // Called in place of any reply, when it is safe to send the request again. `taken` says that the
  // server had it in hand.
  using returned = std::function<void(const error& why, bool taken)>;

  explicit courier(std::shared_ptr<channel> server) : server_(std::move(server)) {}

  [[nodiscard]] channel& server() const { return *server_; }

  // A request comes back if it never arrived, was turned away, or only reads. Without `again`, the
  // caller is given the error.
  void forward(http::request asked, std::shared_ptr<http::responder> out, returned again = {});

  // Gives up on the requests that have had no reply yet.
  void abandon();
  void abandon_reads();

 private:
  struct errand;
  void abandon_if(const std::function<bool(const errand&)>& wanted);
  void forget(const std::shared_ptr<errand>& over);

  const std::shared_ptr<channel> server_;
  std::mutex mutex_;
  std::set<std::shared_ptr<errand>> unanswered_;
};

}  // namespace troupe::rpc
