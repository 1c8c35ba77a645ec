// Built on a completion queue, not on gRPC's callback API: in 1.51 that API's threads sleep for
// 100 ms after each idle second, which would delay the first message after a quiet spell.
#include "net/rpc/transport.hpp"

#include <absl/strings/str_replace.h>
#include <grpc/support/log.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <spdlog/spdlog.h>
#include <array>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "net/rpc/doorman.hpp"
#include "net/rpc/security.hpp"

namespace troupe::rpc {
namespace {

constexpr int max_upward_bytes = 64 << 20;
constexpr int max_downward_bytes = 1 << 30;
constexpr std::size_t max_backlog_bytes = std::size_t{256} << 20U;
constexpr int keepalive_ms = 20'000;
constexpr int pending_accepts = 16;
constexpr auto longest_handshake = std::chrono::minutes(2);

constexpr std::array<std::pair<fault, grpc::StatusCode>, 6> status_codes{{
    {fault::invalid, grpc::INVALID_ARGUMENT},
    {fault::forbidden, grpc::PERMISSION_DENIED},
    {fault::not_found, grpc::NOT_FOUND},
    {fault::conflict, grpc::ABORTED},
    {fault::overloaded, grpc::RESOURCE_EXHAUSTED},
    {fault::internal, grpc::INTERNAL},
}};

grpc::Status to_status(const error& why) {
  for (const auto& [kind, code] : status_codes) {
    if (kind == why.kind) return {code, why.message};
  }
  return {grpc::UNAVAILABLE, why.message};
}

error to_error(const grpc::Status& status) {
  for (const auto& [kind, code] : status_codes) {
    if (code == status.error_code()) return {kind, status.error_message()};
  }
  return {fault::unavailable, status.error_message()};
}

// From such as "ipv4:10.0.0.1:4000" and "ipv6:%5B::1%5D:4000".
std::string address_in(const std::string& peer) {
  const auto start = peer.find(':') + 1;
  return absl::StrReplaceAll(peer.substr(start, peer.rfind(':') - start),
                             {{"%5B", ""}, {"%5D", ""}, {"%25", "%"}});
}

// Every tag on the queue is one of these, owned by the queue's thread once it comes out.
using completion = std::function<void(bool ok)>;
void* tag(completion then) { return std::make_unique<completion>(std::move(then)).release(); }

class queued_stream;

// The streams that may still start an operation, which gRPC forbids once the queue has shut down.
struct open_streams {
  std::mutex mutex;
  std::condition_variable emptied;
  std::unordered_map<queued_stream*, std::shared_ptr<queued_stream>> all;
  bool stopping = false;
};

// What both ends share: gRPC allows one read and one write at a time. A stream is over when a
// read fails, since neither end ever closes only its own direction.
class queued_stream : public stream, public std::enable_shared_from_this<queued_stream> {
 public:
  explicit queued_stream(open_streams& registry) : registry_(registry) {}

  void listen(listener told) override {
    const std::scoped_lock lock(registry_.mutex, mutex_);
    if (registry_.stopping || phase_ != phase::unstarted) return;
    registry_.all.emplace(this, shared_from_this());
    listener_ = std::move(told);
    phase_ = phase::open;
    start();
    read_next();
  }

  void write_bytes(std::string message, std::function<void()> written) override {
    const grpc::Slice bytes(message);
    const std::scoped_lock lock(mutex_);
    if (phase_ != phase::open) return;
    if (backlog_ > max_backlog_bytes) return hang_up();
    backlog_ += bytes.size();
    queue_.push_back({grpc::ByteBuffer(&bytes, 1), std::move(written)});
    write_next();
  }

  void pause() override {
    const std::scoped_lock lock(mutex_);
    paused_ = phase_ == phase::open;
    if (paused_ && unwritable_) hang_up();
  }

  void resume() override {
    const std::scoped_lock lock(mutex_);
    paused_ = false;
    read_next();
  }

  void abort() override {
    const std::scoped_lock lock(mutex_);
    hang_up();
  }

  bool is_plain = false;  // Though this agent uses TLS. It is set before listen().

 protected:
  enum class phase { unstarted, open, closing, over };

  // These are called with the mutex held.
  virtual void start() = 0;
  virtual void start_read(grpc::ByteBuffer* into, void* done) = 0;
  virtual void start_write(const grpc::ByteBuffer& bytes, void* done) = 0;
  virtual void flushed() {}
  virtual void cancel() = 0;
  // Called without it, and must lead to conclude().
  virtual void read_failed() = 0;

  void hang_up() {
    if (phase_ == phase::unstarted) phase_ = phase::over;
    if (phase_ == phase::over) return;
    cancel();
    stop_accepting();
  }

  void stop_accepting() {
    phase_ = phase::closing;
    paused_ = false;
    read_next();
  }

  void write_next() {
    if (writing_ || phase_ == phase::over) return;
    if (queue_.empty()) return flushed();
    writing_ = true;
    auto next = std::move(queue_.front());
    queue_.pop_front();
    backlog_ -= next.bytes.Length();
    start_write(next.bytes, after_write(std::move(next.written)));
  }

  void* after_write(std::function<void()> then) {
    return tag([self = shared_from_this(), then = std::move(then)](bool ok) {
      if (ok && then) then();
      const std::scoped_lock lock(self->mutex_);
      // Nothing more can be written, but what the peer sent may still be there to read. A reader
      // that has paused would never find out.
      self->unwritable_ = !ok;
      if (!ok && self->paused_) self->hang_up();
      if (!ok) return;
      self->writing_ = false;
      self->write_next();
    });
  }

  void conclude(const error& why) {
    std::deque<outgoing> unsent;
    listener told;
    {
      const std::scoped_lock lock(mutex_);
      phase_ = phase::over;
      unsent.swap(queue_);
      std::swap(told, listener_);
    }
    told.closed(why);
    const std::scoped_lock lock(registry_.mutex);
    registry_.all.erase(this);
    registry_.emptied.notify_all();
  }

  std::mutex mutex_;
  phase phase_ = phase::unstarted;
  listener listener_;
  bool writing_ = false;

 private:
  struct outgoing {
    grpc::ByteBuffer bytes;
    std::function<void()> written;
  };

  void read_next() {
    if (reading_ || paused_ || phase_ == phase::unstarted || phase_ == phase::over) return;
    reading_ = true;
    start_read(&incoming_, tag([self = shared_from_this()](bool ok) {
      if (!ok) return self->read_failed();
      self->deliver();
    }));
  }

  void deliver() {
    std::vector<grpc::Slice> slices;
    std::string bytes;
    bytes.reserve(incoming_.Length());
    if (incoming_.Dump(&slices).ok()) {
      for (const auto& slice : slices) bytes.append(slice.begin(), slice.end());
    }
    incoming_.Clear();
    std::unique_lock lock(mutex_);
    if (phase_ == phase::open) {
      lock.unlock();
      listener_.message(bytes);
      lock.lock();
    }
    reading_ = false;
    read_next();
  }

  open_streams& registry_;
  grpc::ByteBuffer incoming_;
  std::deque<outgoing> queue_;
  std::size_t backlog_ = 0;
  bool reading_ = false;
  bool paused_ = false;
  bool unwritable_ = false;
};

class dialled_stream final : public queued_stream {
 public:
  using opener =
      std::function<std::unique_ptr<grpc::GenericClientAsyncReaderWriter>(grpc::ClientContext*)>;

  // Rewords the error of a stream that never got through to its server.
  using post_mortem = std::function<std::string(std::string said)>;

  dialled_stream(open_streams& registry, opener open, post_mortem unreached)
      : queued_stream(registry), open_(std::move(open)), unreached_(std::move(unreached)) {}

  void close(const error& /*why*/) override { abort(); }

 private:
  void start() override {
    call_ = open_(&context_);
    writing_ = true;  // The headers go first.
    call_->StartCall(after_write([this] {
      reached_ = true;
      if (listener_.opened) listener_.opened();
    }));
  }
  void start_read(grpc::ByteBuffer* into, void* done) override { call_->Read(into, done); }
  void start_write(const grpc::ByteBuffer& bytes, void* done) override {
    call_->Write(bytes, done);
  }
  void cancel() override { context_.TryCancel(); }

  void read_failed() override {
    const std::scoped_lock lock(mutex_);
    phase_ = phase::over;
    call_->Finish(&status_, tag([this, self = shared_from_this()](bool) {
      auto why = to_error(status_);
      const bool needs_tls = is_plain && why.kind == fault::forbidden;
      if (needs_tls || (!reached_ && status_.error_code() == grpc::UNAVAILABLE))
        why.message = unreached_(std::move(why.message));
      conclude(why);
    }));
  }

  opener open_;
  post_mortem unreached_;
  bool reached_ = false;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call_;
  grpc::Status status_;
};

class accepted_stream final : public queued_stream {
 public:
  using queued_stream::queued_stream;

  void close(const error& why) override {
    const std::scoped_lock lock(mutex_);
    if (phase_ != phase::open) return;
    farewell_ = to_status(why);
    stop_accepting();
    write_next();
  }

  grpc::GenericServerContext context;
  grpc::GenericServerAsyncReaderWriter call{&context};
  std::function<void()> ended;
  std::string address;

 private:
  void start() override {}
  void start_read(grpc::ByteBuffer* into, void* done) override { call.Read(into, done); }
  void start_write(const grpc::ByteBuffer& bytes, void* done) override { call.Write(bytes, done); }
  void cancel() override { context.TryCancel(); }

  void flushed() override {
    if (farewell_.ok()) return;
    writing_ = true;  // For good.
    said_farewell_ = true;
    call.Finish(farewell_, tag([self = shared_from_this()](bool) {}));
  }

  void read_failed() override {
    {
      const std::scoped_lock lock(mutex_);
      if (!said_farewell_) cancel();
    }
    ended();
    conclude({fault::unavailable, "the other agent hung up"});
  }

  grpc::Status farewell_;
  bool said_farewell_ = false;
};

class server_channel final : public channel {
 public:
  server_channel(open_streams& registry, grpc::CompletionQueue& queue, std::string address,
                 security* secured, const std::string& region)
      : registry_(registry), queue_(queue), address_(std::move(address)), security_(secured) {
    if (security_ != nullptr) secure_ = stub_with(security_->for_dialling(region));
    plain_ = stub_with(grpc::InsecureChannelCredentials());
  }

  [[nodiscard]] const std::string& address() const override { return address_; }

  std::shared_ptr<stream> dial(std::string_view method) override {
    const bool with_tls = secure_ && !security_->dials_plain(address_);
    auto made = std::make_shared<dialled_stream>(
        registry_,
        [stub = with_tls ? secure_ : plain_, queue = &queue_, name = std::string(method)](
            auto* context) { return stub->PrepareCall(context, name, queue); },
        [with_tls, secured = security_, address = address_](std::string said) {
          if (secured != nullptr) secured->dialling_failed(address, with_tls);
          return explain_dialling(std::move(said), with_tls);
        });
    made->is_plain = secure_ && !with_tls;
    return made;
  }

 private:
  // It connects to nothing until it is used.
  std::shared_ptr<grpc::GenericStub> stub_with(
      const std::shared_ptr<grpc::ChannelCredentials>& credentials) const {
    grpc::ChannelArguments arguments;
    // Contact the address that was given and nothing else.
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
    arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
    arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
    arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5000);  // Really the time to connect in.
    arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 2000);
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, keepalive_ms);
    arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    arguments.SetMaxReceiveMessageSize(max_downward_bytes);
    return std::make_shared<grpc::GenericStub>(
        grpc::CreateCustomChannel("dns:///" + address_, credentials, arguments));
  }

  open_streams& registry_;
  grpc::CompletionQueue& queue_;
  std::string address_;
  security* security_;
  std::shared_ptr<grpc::GenericStub> secure_;
  std::shared_ptr<grpc::GenericStub> plain_;
};

}  // namespace

struct transport::core {
  std::unique_ptr<security> secured;  // Null without TLS, as is the doorman.
  grpc::AsyncGenericService service;
  std::unique_ptr<grpc::ServerBuilder> builder = std::make_unique<grpc::ServerBuilder>();
  std::unique_ptr<grpc::ServerCompletionQueue> queue = builder->AddCompletionQueue();
  std::unique_ptr<grpc::Server> server;
  open_streams streams;
  std::thread thread;
  std::unique_ptr<doorman> door;

  acceptor accept;
  std::size_t max_connections_per_client = 0;
  // Streams by client and then connection. Only the queue's thread uses it.
  std::map<std::string, std::map<std::string, int>> clients;

  void run() const {
    void* next = nullptr;
    bool ok = false;
    while (queue->Next(&next, &ok)) {
      (*std::unique_ptr<completion>(static_cast<completion*>(next)))(ok);
    }
  }

  void await_call() {
    const std::scoped_lock lock(streams.mutex);
    if (streams.stopping) return;
    auto fresh = std::make_shared<accepted_stream>(streams);
    service.RequestCall(&fresh->context, &fresh->call, queue.get(), queue.get(),
                        tag([this, fresh](bool ok) {
                          if (!ok) return;
                          await_call();
                          admit(fresh);
                        }));
  }

  void admit(const std::shared_ptr<accepted_stream>& fresh) {
    const auto peer = fresh->context.peer();
    const auto client = fresh->address = address_in(peer);
    auto welcome = check_certificate(*fresh);
    const auto known = clients.find(client);
    if (max_connections_per_client > 0 && known != clients.end() && !known->second.contains(peer) &&
        known->second.size() >= max_connections_per_client) {
      welcome =
          fail(fault::overloaded, "too many connections: see limits.rpc_max_conns_per_client");
    }
    if (!welcome) {
      fresh->ended = [] {};
      fresh->listen({.message = [](const auto&) {}, .closed = [](const auto&) {}});
      return fresh->close(welcome.error());
    }
    // A refused stream is not counted, or it would let in the next on its connection.
    ++clients[client][peer];
    fresh->ended = [this, client, peer] {
      if (--clients[client][peer] == 0) clients[client].erase(peer);
      if (clients[client].empty()) clients.erase(client);
    };
    accept(fresh->context.method(), fresh);
  }

  result<> check_certificate(accepted_stream& fresh) const {
    if (!secured) return {};
    const auto caller = fresh.context.auth_context();
    fresh.is_plain = security::is_plain(caller.get());
    auto suits = secured->admit(caller.get(), fresh.context.method());
    if (!suits) tls::note_refusal("RPC", fresh.address, suits.error().message);
    return suits;
  }

  result<int> open_doors(const server_options& chosen) {
    using entrance = std::shared_ptr<grpc::experimental::ExternalConnectionAcceptor>;
    const auto entrance_with = [&](auto credentials) -> entrance {
      return builder->experimental().AddExternalConnectionAcceptor(
          grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials);
    };
    door = doorman::hire(
        chosen.handshake_timeout > duration() ? chosen.handshake_timeout : longest_handshake,
        [this, secure = entrance_with(secured->for_serving()),
         plain = entrance_with(grpc::InsecureServerCredentials())](greeting kind, int descriptor,
                                                                   const std::string& address) {
          const bool is_plain = kind == greeting::plain_text;
          if (is_plain ? !secured->current()->accepts_plain_rpc : kind != greeting::tls13) {
            tls::note_refusal("RPC", address,
                              is_plain ? "it speaks plain text, not TLS" : "it lacks TLS 1.3");
            return false;
          }
          grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters taken;
          taken.fd = descriptor;
          (is_plain ? plain : secure)->HandleNewConnection(&taken);
          return true;
        });
    if (!chosen.second_address.empty()) {
      if (auto second = door->open(chosen.second_address); !second) return second;
    }
    return door->open(chosen.address);
  }

  void abort_where(const std::function<bool(const queued_stream&)>& unwanted) {
    std::unique_lock lock(streams.mutex);
    const auto open = streams.all;
    lock.unlock();
    for (const auto& [key, each] : open) {
      if (unwanted(*each)) each->abort();
    }
  }
};

transport::transport() {
  gpr_set_log_function([](gpr_log_func_args* line) { spdlog::debug("gRPC: {}", line->message); });
  core_ = std::make_unique<core>();
  core_->thread = std::thread([this] { core_->run(); });
}

transport::~transport() { stop(); }

void transport::secure(std::shared_ptr<tls::credentials> own) {
  core_->secured = std::make_unique<security>(std::move(own), [this] {
    if (core_->secured->current()->accepts_plain_rpc) return;
    core_->abort_where([](const queued_stream& each) { return each.is_plain; });
  });
}

result<int> transport::listen(const server_options& chosen, acceptor accept) {
  core_->accept = std::move(accept);
  core_->max_connections_per_client = chosen.max_connections_per_client;
  auto& builder = *core_->builder;
  // Otherwise a second agent would share the port in silence.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, keepalive_ms);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 1000);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  if (const auto limit = chosen.handshake_timeout / std::chrono::milliseconds(1); limit > 0) {
    builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, static_cast<int>(limit));
  }
  builder.SetMaxReceiveMessageSize(max_upward_bytes);
  builder.RegisterAsyncGenericService(&core_->service);
  int port = 0;
  if (core_->secured) {
    auto opened = core_->open_doors(chosen);
    if (!opened) return opened;
    port = *opened;
  } else {
    builder.AddListeningPort(chosen.address, grpc::InsecureServerCredentials(), &port);
    if (!chosen.second_address.empty())
      builder.AddListeningPort(chosen.second_address, grpc::InsecureServerCredentials());
  }
  core_->server = builder.BuildAndStart();
  if (!core_->server) {
    return fail(
        fault::invalid,
        "cannot listen for RPC on {}{}{}: a port is in use, or the address is not this machine's",
        chosen.address, chosen.second_address.empty() ? "" : " and ", chosen.second_address);
  }
  for (int i = 0; i < pending_accepts; ++i) core_->await_call();
  if (core_->door) core_->door->start();
  return port;
}

std::shared_ptr<channel> transport::connect(const std::string& address, const std::string& region) {
  return std::make_shared<server_channel>(core_->streams, *core_->queue, address,
                                          core_->secured.get(), region);
}

void transport::stop() {
  if (!core_->thread.joinable()) return;
  auto& streams = core_->streams;
  core_->door.reset();
  {
    std::unique_lock lock(streams.mutex);
    streams.stopping = true;
    lock.unlock();
    core_->abort_where([](const queued_stream&) { return true; });
    lock.lock();
    streams.emptied.wait(lock, [&] { return streams.all.empty(); });
  }
  if (core_->server) core_->server->Shutdown(std::chrono::system_clock::now());
  core_->queue->Shutdown();
  core_->thread.join();
}

}  // namespace troupe::rpc
