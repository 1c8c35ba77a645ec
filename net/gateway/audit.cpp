#include "net/gateway/audit.hpp"

#include <fnmatch.h>
#include <spdlog/spdlog.h>
#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "net/access_api.pb.h"
#include "net/gateway/access/admission.hpp"
#include "net/gateway/access/bearer.hpp"
#include "net/gateway/access/standing.hpp"

namespace troupe::gateway {

class audit_log {
 public:
  audit_log(pb::AgentConfig::Audit config, audit_sink append, bool enforced)
      : config(std::move(config)), append_(std::move(append)), enforced_(enforced) {}

  const pb::AgentConfig::Audit config;

  // False if the request must fail for want of this line.
  bool record(const pb::AuditLine& line) {
    const auto text = json::encode(line) + '\n';
    const std::scoped_lock lock(mutex_);
    const auto written = append_(text);
    if (!written && lost_++ == 0) {
      spdlog::error("the audit log fails, and so {}: {}", enforced_ ? "do requests" : "loses lines",
                    written.error().message);
    } else if (written && lost_ > 0) {
      spdlog::warn("the audit log works again, having lost {} lines", std::exchange(lost_, 0));
    }
    return written || !enforced_;
  }

 private:
  const audit_sink append_;
  const bool enforced_;
  std::mutex mutex_;
  std::uint64_t lost_ = 0;
};

namespace {

constexpr auto received = "OperationReceived";
constexpr auto complete = "OperationComplete";
constexpr int switching_protocols = 101;
constexpr int forbidden = 403;
constexpr std::size_t longest_text = 1024;
constexpr std::string_view token_path = "/v1/acl/token/";

// The others may hold anything: a command to run, for one, may hold a password.
constexpr std::array safe_parameters{"region", "node_id", "task", "path", "purge", "cas"};

std::string clipped(std::string_view text) { return std::string(text.substr(0, longest_text)); }

bool may_change(const call& asked) {
  if (asked.request.method == "GET") return asked.request.wants_websocket();
  return !asked.chosen->is_question;
}

// People give a token's secret where its accessor belongs.
std::string endpoint_of(const call& asked) {
  const bool names_token =
      asked.path().starts_with(token_path) && !asked.id.empty() && asked.agent.store != nullptr;
  if (names_token && !asked.agent.store->read().find_by_id<pb::AclToken>(asked.id)) {
    return fmt::format("{}unknown", token_path);
  }
  return clipped(asked.path());
}

pb::AuditSubject subject_in(std::string_view body) {
  pb::AuditSubject named;
  if (body.empty() || !json::decode(body, named)) named.Clear();
  return named;
}

void describe_request(const call& asked, pb::AuditLine::Request& into) {
  into.set_id(system_entropy().uuid());
  into.set_operation(asked.request.method);
  into.set_endpoint(endpoint_of(asked));
  for (const auto* name : safe_parameters) {
    const auto& value = asked.text(name);
    if (!value.empty()) (*into.mutable_parameters())[name] = clipped(value);
  }
  const auto named = subject_in(asked.request.body);
  into.set_subject(clipped(named.has_job() ? named.job().id() : named.name()));
  auto space = default_namespace;
  for (const auto* each :
       {&named.job().namespace_(), &named.namespace_(), &asked.text("namespace")}) {
    if (!each->empty()) space = *each;
  }
  (*into.mutable_namespace_())["id"] = clipped(space);
  auto& caller = *into.mutable_request_meta();
  caller["remote_address"] = asked.request.sender;
  caller["user_agent"] = clipped(asked.request.header("user-agent"));
  (*into.mutable_node_meta())["ip"] = asked.agent.config.advertise().http();
}

void describe_bearer(const bearer* who, pb::AuditLine::Auth& into) {
  if (who == nullptr) return into.set_kind("unknown");
  into.set_kind(std::string(kind_names.at(static_cast<std::size_t>(who->is))));
  into.set_accessor_id(who->id);
  into.set_name(who->name);
  into.mutable_policies()->Add(who->policies.begin(), who->policies.end());
  if (!who->token) return;
  into.set_global(who->token->global());
  into.set_create_time(who->token->create_time());
}

bool is_filtered(const pb::AgentConfig::Audit& config, const pb::AuditLine::Payload& entry) {
  const auto matches = [](const auto& patterns, const std::string& text) {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) {
      return ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
    });
  };
  return std::ranges::any_of(config.filters(), [&](const auto& filter) {
    return matches(filter.endpoints(), entry.request().endpoint()) &&
           matches(filter.stages(), entry.stage()) &&
           matches(filter.operations(), entry.request().operation());
  });
}

// Stands between a handler and its caller, so that no reply leaves before it is recorded.
class witness final : public http::responder {
 public:
  explicit witness(call& asked)
      : log_(asked.agent.audit), call_(asked.weak_from_this()), out_(asked.out) {}
  witness(const witness&) = delete;
  witness& operator=(const witness&) = delete;
  ~witness() override { conclude(is_conversing_ ? switching_protocols : 0); }

  void admitted(const call& asked) {
    is_admitted_ = true;
    if (asked.who->is == bearer::kind::node || !(may_change(asked) || log_->config.enabled()))
      return;
    if (const std::scoped_lock lock(mutex_); !open(asked)) {
      refuse(fault::internal, "the audit log cannot be written, so nothing was done");
    }
    if (is_conversing_) conclude(switching_protocols);
  }

  // For a read that has no reply of its own.
  void answered(const call& asked, int status) {
    if (status != forbidden) admitted(asked);
    if (!conclude(status)) refuse(fault::internal, "the audit log cannot be written");
  }

  void send(http::head first, http::body whole) override {
    if (conclude(first.status, whole)) return out_->send(std::move(first), std::move(whole));
    out_->send_error({fault::internal, "the audit log cannot be written, so there is no reply"});
  }
  void begin(http::head first) override {
    conclude(first.status);
    out_->begin(std::move(first));
  }
  void converse(http::hearing heard) override {
    // With ?ws_handshake the token has yet to come, and the record waits for it.
    is_conversing_ = true;
    if (is_admitted_) conclude(switching_protocols);
    out_->converse(std::move(heard));
  }
  void write(std::string piece, std::function<void()> written) override {
    out_->write(std::move(piece), std::move(written));
  }
  void end() override { out_->end(); }
  void take_body(http::hearing heard) override { out_->take_body(std::move(heard)); }
  void on_gone(std::function<void()> then) override { out_->on_gone(std::move(then)); }

 private:
  bool open(const call& asked) {
    line_.set_event_type("audit");
    auto& entry = *line_.mutable_payload();
    entry.set_id(system_entropy().uuid());
    entry.set_type("audit");
    entry.set_timestamp(to_nanos(std::chrono::system_clock::now()));
    entry.set_version(1);
    describe_bearer(asked.who.get(), *entry.mutable_auth());
    describe_request(asked, *entry.mutable_request());
    if (!log_->config.enabled() || record(received)) return true;
    concluded_ = true;
    return false;
  }

  bool conclude(int status, const http::body& reply = nullptr) {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(concluded_, true)) return true;
    if (!line_.has_payload()) {
      const auto asked = status == forbidden ? call_.lock() : nullptr;
      if (!asked) return true;
      open(*asked);
    }
    auto& entry = *line_.mutable_payload();
    entry.mutable_response()->set_status_code(status);
    // A new token has no other name that is sure to be its own.
    const auto& endpoint = entry.request().endpoint();
    if (reply && (endpoint == "/v1/acl/token" || endpoint == "/v1/acl/bootstrap")) {
      const auto made = subject_in(*reply).accessor_id();
      if (!made.empty()) entry.mutable_request()->set_subject(made);
    }
    return record(complete);
  }

  bool record(const char* stage) {
    line_.set_created_at(to_nanos(std::chrono::system_clock::now()));
    line_.mutable_payload()->set_stage(stage);
    return is_filtered(log_->config, line_.payload()) || log_->record(line_);
  }

  const std::shared_ptr<audit_log> log_;
  const std::weak_ptr<call> call_;
  const std::shared_ptr<http::responder> out_;
  std::mutex mutex_;
  pb::AuditLine line_;  // Empty while there is nothing to record.
  bool concluded_ = false;
  std::atomic<bool> is_admitted_ = false;
  std::atomic<bool> is_conversing_ = false;
};

}  // namespace

std::shared_ptr<audit_log> make_audit_log(const pb::AgentConfig::Audit& config, audit_sink append,
                                          bool enforced) {
  return std::make_shared<audit_log>(config, std::move(append), enforced);
}

void admit_audited(call& asked, std::function<void(call&)> then) {
  if (!asked.agent.audit) return admit(asked, std::move(then));
  const auto seen = std::make_shared<witness>(asked);
  asked.out = seen;
  admit(asked, [seen, then = std::move(then)](call& same) {
    seen->admitted(same);
    then(same);
  });
}

void audit_view(call& asked, int status) {
  if (asked.agent.audit) witness(asked).answered(asked, status);
}

}  // namespace troupe::gateway
