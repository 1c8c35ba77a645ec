// Stands between a handler and a caller whose reply may go on for good, and can break it off.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "net/http/exchange.hpp"

namespace troupe::gateway {

class escort final : public http::responder, public std::enable_shared_from_this<escort> {
 public:
  explicit escort(std::shared_ptr<http::responder> caller) : caller_(std::move(caller)) {}

  // Opens the WebSocket, and gives its first message to `heard`. The others wait for converse().
  void hear_first(std::function<void(const std::string&)> heard);
  // The handler is told that the caller has gone.
  void cut_off(const error& why);

  void send(http::head first, http::body whole) override;
  void begin(http::head first) override;
  void write(std::string piece, std::function<void()> written) override;
  void end() override;
  void converse(http::hearing heard) override;
  void on_gone(std::function<void()> then) override;

 private:
  struct conversation;

  [[nodiscard]] std::shared_ptr<http::responder> caller() const;
  void open(const std::shared_ptr<conversation>& talk);
  void tell_gone();

  mutable std::mutex mutex_;
  std::shared_ptr<http::responder> caller_;  // Null once it has been cut off.
  std::function<void()> gone_;
  bool is_conversing_ = false;
  std::weak_ptr<conversation> talk_;  // The caller's connection owns it, and with it the handler.
};

}  // namespace troupe::gateway
