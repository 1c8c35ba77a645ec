#include "net/rpc/relay.hpp"

#include <atomic>
#include <mutex>
#include <utility>

#include "net/http/outbox.hpp"

namespace troupe::rpc {

struct reply_writer::link {
  std::shared_ptr<stream> over;
  std::mutex mutex;
  std::function<void()> gone;
  http::hearing heard;
  bool hears_body = false;
  bool closed = false;

  // Reading goes on, with nobody to hear it, since only a read finds that the stream has closed.
  void stop_hearing() {
    std::unique_lock lock(mutex);
    const auto dropped = std::exchange(heard, nullptr);
    lock.unlock();
    if (dropped) over->resume();
  }
};

namespace {

// As the status of a part before the reply, it asks for the request's body. That comes as parts of
// data, and ends with an empty one.
constexpr int send_the_body = 100;

using field_list = google::protobuf::RepeatedPtrField<pb::HttpField>;

void pack(const http::fields& headers, field_list& into) {
  for (const auto& [name, value] : headers) {
    auto& field = *into.Add();
    field.set_name(name);
    field.set_value(value);
  }
}

http::fields unpack(const field_list& packed) {
  http::fields headers;
  for (const auto& field : packed) headers.emplace_back(field.name(), field.value());
  return headers;
}

pb::HttpPart first_part(const http::head& first) {
  pb::HttpPart part;
  part.set_status(first.status);
  pack(first.headers, *part.mutable_headers());
  return part;
}

http::hearing pass_on_to(std::weak_ptr<stream> over) {
  return [over = std::move(over)](std::string message, std::function<void()> more) {
    pb::HttpPart part;
    part.set_data(std::move(message));
    if (const auto open = over.lock()) open->write(part, std::move(more));
  };
}

class stream_responder final : public http::responder {
 public:
  explicit stream_responder(std::shared_ptr<reply_writer::link> link) : link_(std::move(link)) {}
  stream_responder(const stream_responder&) = delete;
  stream_responder& operator=(const stream_responder&) = delete;
  ~stream_responder() override {
    if (complete_) return;
    // Hanging up instead could discard the part that says which call this answers.
    pb::HttpPart part;
    part.set_broken(true);
    link_->over->write(part);
    link_->stop_hearing();
  }

  void send(http::head first, http::body whole) override {
    if (begun_ || complete_) return;
    if (whole->size() > piece_size && !conversing_) return send_in_pieces(first, whole);
    auto part = first_part(first);
    part.set_data(*whole);
    finish(std::move(part));
  }

  void begin(http::head first) override {
    begun_ = true;
    link_->over->write(first_part(first));
  }

  void write(std::string piece, std::function<void()> written) override {
    pb::HttpPart part;
    part.set_data(std::move(piece));
    link_->over->write(part, std::move(written));
  }

  void end() override { finish({}); }

  void converse(http::hearing heard) override {
    conversing_ = true;
    pb::HttpPart part;
    part.set_conversation(true);
    ask_to_hear(part, std::move(heard));
  }

  void take_body(http::hearing heard) override {
    ask_to_hear(first_part({.status = send_the_body}), std::move(heard));
  }

  void on_gone(std::function<void()> then) override {
    std::unique_lock lock(link_->mutex);
    if (!link_->closed) return link_->gone.swap(then);
    lock.unlock();
    then();
  }

 private:
  static constexpr std::size_t piece_size = std::size_t{1} << 20U;

  void ask_to_hear(const pb::HttpPart& part, http::hearing heard) {
    if (complete_) return;
    {
      const std::scoped_lock lock(link_->mutex);
      if (!link_->closed) link_->heard.swap(heard);
      link_->hears_body = part.status() == send_the_body;
    }
    link_->over->write(part);
  }

  // A long list would exceed what one message may hold.
  void send_in_pieces(const http::head& first, const http::body& rendered) {
    const auto whole = http::outbox::admit(rendered);
    if (!whole) return send_text(http::outbox::refusal_status, std::string(http::outbox::refusal));
    begin(first);
    complete_ = true;
    send_from(link_->over, whole, 0);
    link_->stop_hearing();
  }

  static void send_from(const std::shared_ptr<stream>& over, const http::body& whole,
                        std::size_t offset) {
    pb::HttpPart part;
    part.set_data(whole->substr(offset, piece_size));
    part.set_last(offset + piece_size >= whole->size());
    if (part.last()) return over->write(part);
    over->write(part, [over, whole, offset] { send_from(over, whole, offset + piece_size); });
  }

  void finish(pb::HttpPart part) {
    if (complete_.exchange(true)) return;
    part.set_last(true);
    link_->over->write(part);
    link_->stop_hearing();
  }

  std::shared_ptr<reply_writer::link> link_;
  std::atomic<bool> conversing_ = false;
  std::atomic<bool> begun_ = false;
  std::atomic<bool> complete_ = false;
};

}  // namespace

pb::HttpCall to_call(http::request asked) {
  pb::HttpCall call;
  call.set_method(std::move(asked.method));
  call.set_target(std::move(asked.target));
  pack(asked.headers, *call.mutable_headers());
  call.set_body(std::move(asked.body));
  call.set_body_follows(asked.body_follows);
  call.set_sender(std::move(asked.sender));
  return call;
}

http::request to_request(pb::HttpCall call) {
  return {call.method(),          call.target(),
          unpack(call.headers()), std::move(*call.mutable_body()),
          call.body_follows(),    call.sender()};
}

reply_writer::reply_writer(std::shared_ptr<stream> over) : link_(std::make_shared<link>()) {
  link_->over = std::move(over);
}

std::shared_ptr<http::responder> reply_writer::responder() {
  return std::make_shared<stream_responder>(link_);
}

void reply_writer::receive(const std::string& bytes) {
  pb::HttpPart part;
  if (!part.ParseFromString(bytes)) return link_->over->close({fault::invalid, "not a message"});
  std::unique_lock lock(link_->mutex);
  const auto heard = link_->heard;
  if (!heard) return;
  if (link_->hears_body && part.data().empty()) {
    link_->heard = nullptr;
  } else {
    link_->over->pause();
  }
  lock.unlock();
  heard(std::move(*part.mutable_data()), [weak = std::weak_ptr(link_->over)] {
    if (const auto open = weak.lock()) open->resume();
  });
}

void reply_writer::closed() {
  std::unique_lock lock(link_->mutex);
  link_->closed = true;
  const auto gone = std::exchange(link_->gone, nullptr);
  lock.unlock();
  if (gone) gone();
  link_->stop_hearing();
}

reply_reader::reply_reader(std::shared_ptr<stream> over, std::shared_ptr<http::responder> out)
    : stream_(std::move(over)), out_(std::move(out)) {
  out_->on_gone([weak = std::weak_ptr(stream_)] {
    if (const auto open = weak.lock()) open->abort();
  });
}

void reply_reader::receive(const std::string& bytes) {
  pb::HttpPart part;
  if (!out_ || !part.ParseFromString(bytes)) return stream_->close({fault::invalid, "not a reply"});
  if (part.broken()) {
    const error why{fault::unavailable, "the reply was broken off"};
    closed(why);
    return stream_->close(why);
  }
  if (part.status() == send_the_body) return out_->take_body(pass_on_to(stream_));
  auto& data = *part.mutable_data();
  if (!std::exchange(begun_, true) || part.status() != 0) {
    if (part.conversation()) return out_->converse(pass_on_to(stream_));
    http::head first{part.status(), unpack(part.headers())};
    if (!part.last()) return out_->begin(std::move(first));
    out_->send(std::move(first), std::make_shared<const std::string>(std::move(data)));
  } else if (part.last()) {
    if (!data.empty()) out_->write(std::move(data), {});
    out_->end();
  } else {
    stream_->pause();
    return out_->write(std::move(data), [over = stream_] { over->resume(); });
  }
  out_.reset();
  stream_->close({fault::unavailable, "the reply is complete"});
}

void reply_reader::closed(const error& why) {
  const auto out = std::exchange(out_, nullptr);
  if (!out || begun_) return;
  out->send_error({fault::unavailable, "the request could not be forwarded: " + why.message});
}

}  // namespace troupe::rpc
