// Carries HTTP requests and replies over streams.
#pragma once

#include <memory>
#include <string>

#include "net/http/exchange.hpp"
#include "net/rpc/relay.pb.h"
#include "net/rpc/transport.hpp"

namespace troupe::rpc {

pb::HttpCall to_call(http::request asked);
http::request to_request(pb::HttpCall call);

// The answering end: writes a reply to a stream. Its owner listens to the stream, and reports
// what follows the call.
class reply_writer {
 public:
  explicit reply_writer(std::shared_ptr<stream> over);

  // At most once.
  std::shared_ptr<http::responder> responder();
  void receive(const std::string& bytes);
  void closed();

  struct link;

 private:
  std::shared_ptr<link> link_;
};

// The asking end: passes a stream's parts to a responder, no faster than that takes them.
class reply_reader {
 public:
  reply_reader(std::shared_ptr<stream> over, std::shared_ptr<http::responder> out);

  void receive(const std::string& bytes);
  void closed(const error& why);

 private:
  std::shared_ptr<stream> stream_;
  std::shared_ptr<http::responder> out_;  // Null once the reply is complete.
  bool begun_ = false;
};

}  // namespace troupe::rpc
