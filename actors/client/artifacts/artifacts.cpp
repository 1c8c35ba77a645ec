#include "actors/client/artifacts/artifacts.hpp"

#include <array>
#include <limits>

#include "actors/client/launch.hpp"
#include "actors/client/premises.hpp"
#include "drivers/base/program.hpp"
#include "drivers/fetch/order.pb.h"
#include "drivers/task/paths.hpp"
#include "spec/job/artifact.hpp"
#include "spec/text/size.hpp"
#include "spec/text/words.hpp"

namespace troupe::client {
namespace {

constexpr duration usual_timeout = std::chrono::minutes(30);
constexpr std::uint64_t usual_size_limit = 100'000'000'000;
constexpr std::size_t longest_complaint = 1000;

drivers::variables environment_for(const pb::AgentConfig::Artifacts& rules) {
  auto names = spec::words(
      "PATH HOME HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy GIT_SSH_COMMAND "
      "NETRC SSL_CERT_FILE SSL_CERT_DIR");
  for (const auto name : spec::split(rules.set_environment_variables(), ",")) {
    names.push_back(spec::trim(name));
  }
  drivers::variables passed;
  for (const auto& [name, value] : drivers::inheritable_environment({})) {
    if (std::ranges::count(names, name) > 0) passed.emplace(name, value);
  }
  // libcurl reads this one only in lower case.
  if (passed.contains("HTTP_PROXY")) passed.emplace("http_proxy", passed.at("HTTP_PROXY"));
  return passed;
}

duration timeout_for(const pb::AgentConfig::Artifacts& rules, const pb::Artifact& artifact) {
  const auto source = spec::parse_artifact_source(artifact.source(), {});
  const bool is_git = source && source->is_git;
  if (!(is_git ? rules.has_git_timeout() : rules.has_http_read_timeout())) return usual_timeout;
  const duration given(is_git ? rules.git_timeout() : rules.http_read_timeout());
  return given != duration() ? given : std::chrono::days(20);
}

std::uint64_t size_limit(const std::string& written) {
  const auto bytes = spec::parse_size(written).value_or(usual_size_limit);
  return bytes != 0 ? bytes : std::numeric_limits<std::uint64_t>::max();
}

result<pb::FetchOrder> order_for(const premises& home, const drivers::task_context& context,
                                 const pb::Artifact& written) {
  const auto environment = drivers::task_environment(context, {});
  const auto fill = [&](std::string& text) { text = interpolate(text, context, environment); };
  const auto destination = drivers::path_in_allocation(written.destination(), context);
  if (!destination) return fail(destination);
  const auto owner = drivers::owner_of(context, home.policy);
  if (!owner) return fail(owner);

  pb::FetchOrder order;
  auto& artifact = *order.mutable_artifact() = written;
  artifact.set_destination(*destination);
  fill(*artifact.mutable_source());
  for (auto& [name, value] : *artifact.mutable_getter_options()) fill(value);
  for (auto& [name, value] : *artifact.mutable_headers()) fill(value);
  order.set_allocation_folder(context.allocation_folder);
  order.set_staging_name(
      fmt::format(".fetch-{:x}", std::hash<std::string>()(context.task->name())));

  const auto& rules = home.configured.agent.client().artifact();
  const auto disk = static_cast<std::uint64_t>(context.group->ephemeral_disk().size()) << 20U;
  const auto entries = rules.decompression_file_count_limit();
  order.set_max_download_bytes(size_limit(rules.http_max_size()));
  order.set_max_unpacked_bytes(std::min(disk, size_limit(rules.decompression_size_limit())));
  order.set_max_entries(entries > 0 ? entries : std::numeric_limits<std::uint64_t>::max());
  if (*owner && written.chown()) {
    order.set_hand_over(true);
    order.set_user((*owner)->user);
    order.set_group((*owner)->group);
  }
  return order;
}

result<> fetch(const premises& home, const drivers::task_context& context,
               const pb::Artifact& written, duration timeout, const std::stop_token& cancel) {
  const auto order = order_for(home, context, written);
  if (!order) return fail(order);
  const auto ran = drivers::run_program(
      {.words = {drivers::program_beside_this("troupe-fetch")},
       .environment = environment_for(home.configured.agent.client().artifact()),
       .input = order->SerializeAsString(),
       .timeout = timeout,
       .cancel = cancel});
  if (ran && ran->exit_code == 0) return {};
  // What a killed one leaves.
  if (const auto top = home.allocations.enter(context.placement->id())) {
    std::ignore = top->remove(order->staging_name());
  }
  if (!ran) return fail(ran);
  return fail(
      ran->exit_code == 2 ? fault::invalid : fault::unavailable, "{}",
      fmt::to_string(fmt::join(spec::words(ran->errors), " ")).substr(0, longest_complaint));
}

// Its note is how many have been fetched.
class fetcher final : public attendant {
 public:
  void look(post& self) override {
    if (self.wanted() == stage::release) return release(self);
    if (self.wanted() == stage::hold) return;
    const auto& all = self.task()->artifacts();
    const int next = spec::parse_integer<int>(self.note()).value_or(0);
    if (next >= all.size()) return self.ready({}, {});
    if (!due_) begin(self, next);
    self.wait_for(
        {.reason = fmt::format("its artifact {} is being downloaded", shown_), .until = due_});
  }

 private:
  void begin(post& self, int number) {
    auto& home = self.home();
    const auto context = context_of(home, *self.own(), *self.task());
    const auto& artifact = self.task()->artifacts(number);
    const auto timeout = timeout_for(home.configured.agent.client().artifact(), artifact);
    // As it is written, since what is filled in may be secret.
    shown_ = spec::public_url(artifact.source());
    due_ = self.now() + timeout;
    if (number == 0) {
      pb::LocalDemand noted;
      noted.set_event_type("Downloading Artifacts");
      noted.set_reason("Client is downloading artifacts");
      self.demand(self.task()->name(), noted);
    }
    const auto done = self.later<result<>>([this, &self, number](const result<>& outcome) {
      due_.reset();
      if (outcome) return self.set_note(std::to_string(number + 1));
      if (self.wanted() != stage::serve) return;
      self.fail({.event_type = "Failed Artifact Download",
                 .message = fmt::format("cannot fetch {}: {}", shown_, outcome.error().message),
                 .recoverable = outcome.error().kind == fault::unavailable});
    });
    // The note keeps the folder from being collected under it.
    self.set_note(std::to_string(number));
    cancel_ = {};
    on_ending_.emplace(self.ending(), [source = cancel_]() mutable { source.request_stop(); });
    home.errands.post(task_runner::key_of(context.placement->id(), context.task->name()),
                      [=, &home, &artifact, cancel = cancel_.get_token()] {
                        done(fetch(home, context, artifact, timeout, cancel));
                      });
  }

  void release(post& self) {
    if (!due_) return self.released();
    cancel_.request_stop();
    self.wait_for({.reason = "its download is being called off"});
  }

  std::optional<instant> due_;  // Set while one is being fetched.
  std::string shown_;
  std::stop_source cancel_;
  std::optional<std::stop_callback<std::function<void()>>> on_ending_;
};

}  // namespace

attendant_factory artifact_attendants() {
  return [] { return std::make_unique<fetcher>(); };
}

}  // namespace troupe::client
