#include "actors/client/templates/watch.hpp"

#include <algorithm>

#include "drivers/http/client.hpp"
#include "spec/template/formats.hpp"
#include "spec/template/functions/function.hpp"
#include "spec/text/words.hpp"

namespace troupe::client::templates {
namespace {

using namespace std::chrono_literals;

constexpr duration first_retry = 250ms;
constexpr duration longest_retry = 8s;
// A timer outlives its watch by no more than this.
constexpr duration longest_timer = 1min;

}  // namespace

templating::value reading::seen_as(const dependency& needed) const {
  const auto read = [&](templating::json_as meant) {
    return needed.shape(body.empty() ? templating::value() : templating::from_json(body, meant));
  };
  if (needed.from == dependency::origin::vault) return read(templating::json_as::digits);
  const std::scoped_lock lock(mutex_);
  if (const auto known = shaped_.find(needed.shape); known != shaped_.end()) return known->second;
  return shaped_.emplace(needed.shape, read(templating::json_as::structs)).first->second;
}

void watch::send(drivers::http::request asked, std::function<void(const reply&)> then) {
  peer_->send(std::move(asked), ending_.get_token(),
              [weak = weak_from_this(), then = std::move(then)](const reply& answer) {
                if (const auto alive = weak.lock()) then(answer);
              });
}

void watch::ask_at(instant due) {
  const duration left = due - now();
  if (left <= duration::zero()) {
    ask();
    return;
  }
  system_.after(std::min(left, longest_timer), [weak = weak_from_this(), due, left] {
    const auto alive = weak.lock();
    if (alive) alive->ask_at(left <= longest_timer ? instant() : due);
  });
}

void watch::ask_again_soon() {
  patience_ = std::clamp(2 * patience_, first_retry, longest_retry);
  ask_at(now() + patience_);
}

void watch::publish(std::shared_ptr<const reading> found) {
  const std::scoped_lock lock(mutex_);
  const bool is_new = !news_.latest || news_.latest->digest != found->digest;
  if (is_new) news_.latest = std::move(found);
  news_.trouble.clear();
  if (is_new) tell_subscribers();
}

void watch::complain(std::string trouble) {
  const std::scoped_lock lock(mutex_);
  const bool is_new = news_.trouble != trouble;
  news_.trouble = std::move(trouble);
  // Those who have an answer go on with it.
  if (is_new && (!news_.latest || news_.latest->body.empty())) tell_subscribers();
}

void watch::tell_subscribers() const {
  for (const subscription* each : subscribers_) each->changed_();
}

subscription::subscription(std::shared_ptr<watch> watched, std::function<void()> changed)
    : watched_(std::move(watched)), changed_(std::move(changed)) {
  const std::scoped_lock lock(watched_->mutex_);
  watched_->subscribers_.insert(this);
}

subscription::~subscription() {
  const std::scoped_lock lock(watched_->mutex_);
  watched_->subscribers_.erase(this);
}

news subscription::latest() const {
  const std::scoped_lock lock(watched_->mutex_);
  return watched_->news_;
}

std::string digest_of(std::string_view bytes) { return templating::hex_digest("SHA256", bytes); }

std::string target_of(std::string_view path, const std::map<std::string, std::string>& query) {
  std::string target = "/v1";
  for (const auto part : spec::split(path, "/"))
    target.append("/").append(drivers::http::escape(part));
  char before = '?';
  for (const auto& [name, text] : query) {
    if (text.empty()) continue;
    target += fmt::format("{}{}={}", std::exchange(before, '&'), drivers::http::escape(name),
                          drivers::http::escape(text));
  }
  return target;
}

}  // namespace troupe::client::templates
