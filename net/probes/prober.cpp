#include "net/probes/prober.hpp"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>
#include <mutex>
#include <set>
#include <thread>

#include "net/probes/health.pb.h"
#include "net/probes/tcp.hpp"

namespace troupe::probes {
namespace {

using client::services::grpc_question;
using client::services::prober;
using health_stub = grpc::TemplatedGenericStub<pb::GrpcHealthQuestion, pb::GrpcHealthAnswer>;

std::shared_ptr<grpc::ChannelCredentials> credentials_for(const grpc_question& asked) {
  if (!asked.use_tls) return grpc::InsecureChannelCredentials();
  if (asked.verify) return grpc::SslCredentials({});
  grpc::experimental::TlsChannelCredentialsOptions lax;
  lax.set_verify_server_certs(false);
  lax.set_check_call_host(false);
  lax.set_certificate_verifier(std::make_shared<grpc::experimental::NoOpCertificateVerifier>());
  return grpc::experimental::TlsCredentials(lax);
}

// A new connection each time, to the address that was given and nothing else.
std::shared_ptr<grpc::Channel> channel_for(const grpc_question& asked) {
  grpc::ChannelArguments arguments;
  for (const char* off :
       {GRPC_ARG_ENABLE_HTTP_PROXY, GRPC_ARG_ENABLE_RETRIES, GRPC_ARG_ENABLE_CHANNELZ}) {
    arguments.SetInt(off, 0);
  }
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  if (asked.use_tls && !asked.server_name.empty()) {
    arguments.SetSslTargetNameOverride(asked.server_name);
  }
  return grpc::CreateCustomChannel("dns:///" + asked.address, credentials_for(asked), arguments);
}

struct question {
  result<> outcome() const {
    if (!status.ok()) {
      return fail(status.error_code() == grpc::UNAVAILABLE ? fault::unavailable : fault::invalid,
                  "gRPC status {}: {}", static_cast<int>(status.error_code()),
                  status.error_message());
    }
    if (reply.status() == pb::GrpcHealthAnswer::SERVING) return {};
    return fail(fault::invalid, "it answers {}", pb::GrpcHealthAnswer::Status_Name(reply.status()));
  }

  health_stub stub;
  prober::answer done;
  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientAsyncResponseReader<pb::GrpcHealthAnswer>> call;
  pb::GrpcHealthAnswer reply;
  grpc::Status status;
};

class grpc_prober {
 public:
  grpc_prober() = default;
  grpc_prober(const grpc_prober&) = delete;
  grpc_prober& operator=(const grpc_prober&) = delete;
  ~grpc_prober() {
    const std::scoped_lock lock(mutex_);
    for (auto* one : open_) one->context.TryCancel();
    queue_.Shutdown();
  }

  void ask(const grpc_question& asked, prober::answer done) {
    pb::GrpcHealthQuestion request;
    request.set_service(asked.service);
    // The queue's thread deletes it.
    auto* one = new question{.stub = health_stub(channel_for(asked)), .done = std::move(done)};
    one->context.set_deadline(std::chrono::system_clock::now() + asked.timeout);
    const std::scoped_lock lock(mutex_);
    open_.insert(one);
    one->call =
        one->stub.PrepareUnaryCall(&one->context, "/grpc.health.v1.Health/Check", request, &queue_);
    one->call->StartCall();
    one->call->Finish(&one->reply, &one->status, one);
  }

 private:
  void serve() {
    void* next = nullptr;
    for (bool ok = false; queue_.Next(&next, &ok);) {
      const std::unique_ptr<question> ended(static_cast<question*>(next));
      {
        const std::scoped_lock lock(mutex_);
        open_.erase(ended.get());
      }
      ended->done(ended->outcome());
    }
  }

  grpc::CompletionQueue queue_;
  std::mutex mutex_;
  std::set<question*> open_;
  std::jthread thread_{[this] { serve(); }};
};

class both_probers final : public prober {
 public:
  void connect(const std::string& host, int port, duration timeout, answer done) override {
    std::call_once(tcp_made_, [&] { tcp_.emplace(); });
    tcp_->connect(host, port, timeout, std::move(done));
  }

  void ask_health(const grpc_question& asked, answer done) override {
    std::call_once(grpc_made_, [&] { grpc_.emplace(); });
    grpc_->ask(asked, std::move(done));
  }

 private:
  std::once_flag tcp_made_;
  std::once_flag grpc_made_;
  std::optional<tcp_prober> tcp_;
  std::optional<grpc_prober> grpc_;
};

}  // namespace

std::unique_ptr<prober> make_prober() { return std::make_unique<both_probers>(); }

}  // namespace troupe::probes
