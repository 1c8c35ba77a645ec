#include "net/rpc/courier.hpp"

#include <optional>
#include <vector>

#include "net/rpc/methods.hpp"
#include "net/rpc/relay.hpp"

namespace troupe::rpc {

// Only the transport's thread changes it.
struct courier::errand {
  const std::shared_ptr<stream> over;
  const bool only_reads = false;
  std::optional<reply_reader> reader;
  returned again;  // Null once the request cannot come back.
  bool may_have_arrived = false;
  bool answered = false;

  void come_back(const error& why) {
    reader.reset();
    over->close(why);
    std::exchange(again, nullptr)(why);
  }

  void receive(const std::string& bytes) {
    if (pb::HttpPart part; again && part.ParseFromString(bytes) && part.status() == misdirected) {
      return come_back({fault::unavailable, part.data()});
    }
    again = nullptr;
    if (reader) reader->receive(bytes);
  }

  void closed(error why, const std::string& address) {
    if (!reader) return;
    why = {fault::unavailable, fmt::format("{}: {}", address, why.message)};
    if (again && (only_reads || !may_have_arrived)) return come_back(why);
    if (may_have_arrived && !only_reads) why.message += " (it may have been carried out)";
    reader->closed(why);
  }
};

void courier::forward(http::request asked, std::shared_ptr<http::responder> out, returned again) {
  const auto sent =
      std::make_shared<errand>(server_->dial(methods::forward), asked.method == "GET");
  sent->reader.emplace(sent->over, std::move(out));
  sent->again = std::move(again);
  {
    const std::scoped_lock lock(mutex_);
    unanswered_.insert(sent);
  }
  const auto self = shared_from_this();
  sent->over->listen({.message =
                          [self, sent](const std::string& bytes) {
                            if (!std::exchange(sent->answered, true)) self->forget(sent);
                            sent->receive(bytes);
                          },
                      .closed =
                          [self, sent](const error& why) {
                            self->forget(sent);
                            sent->closed(why, self->server_->address());
                          },
                      .opened = [sent] { sent->may_have_arrived = true; }});
  sent->over->write(to_call(std::move(asked)));
}

void courier::forget(const std::shared_ptr<errand>& over) {
  const std::scoped_lock lock(mutex_);
  unanswered_.erase(over);
}

void courier::abandon_if(const std::function<bool(const errand&)>& wanted) {
  std::unique_lock lock(mutex_);
  const auto all = unanswered_;
  lock.unlock();
  for (const auto& each : all) {
    if (wanted(*each)) each->over->abort();
  }
}

void courier::abandon() {
  abandon_if([](const errand&) { return true; });
}

void courier::abandon_reads() { abandon_if(&errand::only_reads); }

}  // namespace troupe::rpc
