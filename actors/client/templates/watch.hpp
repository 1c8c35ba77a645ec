// A watch keeps the latest answer to one question, for as long as anyone subscribes to it.
// All of this is safe on any thread.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>

#include "actors/runtime/system.hpp"
#include "drivers/http/peer.hpp"
#include "spec/template/template.hpp"

namespace troupe::client::templates {

using templating::dependency;

class reading {
 public:
  // With no body, there is no such thing. Readings with one digest mean the same.
  reading(std::string json, std::string meaning, instant kept_since = {})
      : body(std::move(json)), digest(std::move(meaning)), obtained_at(kept_since) {}

  // Made once for all who ask, unless they could change it.
  templating::value seen_as(const dependency& needed) const;

  const std::string body;
  const std::string digest;
  const instant obtained_at;  // Set only if asking again would give another answer.

 private:
  mutable std::mutex mutex_;
  mutable std::map<decltype(dependency::shape), templating::value> shaped_;
};

struct news {
  std::shared_ptr<const reading> latest;  // Null until the first answer.
  std::string trouble;                    // Why the last request failed, if it did.
};

class subscription;

class watch : public std::enable_shared_from_this<watch> {
 public:
  watch(runtime::system& system, std::shared_ptr<drivers::http::peer> peer)
      : system_(system), peer_(std::move(peer)) {}
  watch(const watch&) = delete;
  watch& operator=(const watch&) = delete;
  virtual ~watch() { ending_.request_stop(); }

  // Begins a round of requests. Each round ends by planning the next, so one runs at a time.
  virtual void ask() = 0;

 protected:
  using reply = result<drivers::http::response>;

  instant now() const { return system_.now(); }
  entropy& random() const { return system_.random(); }
  // `then` is not called once the watch has ended.
  void send(drivers::http::request asked, std::function<void(const reply&)> then);
  void ask_at(instant due);
  void ask_again_soon();  // Later each time, until `answered`.
  void answered() { patience_ = {}; }
  void publish(std::shared_ptr<const reading> found);
  void complain(std::string trouble);

 private:
  friend class subscription;
  void tell_subscribers() const;

  runtime::system& system_;
  const std::shared_ptr<drivers::http::peer> peer_;
  std::stop_source ending_;
  duration patience_{};

  mutable std::mutex mutex_;
  news news_;
  std::set<const subscription*> subscribers_;
};

class subscription {
 public:
  // `changed` must only send a message.
  subscription(std::shared_ptr<watch> watched, std::function<void()> changed);
  subscription(const subscription&) = delete;
  subscription& operator=(const subscription&) = delete;
  ~subscription();

  news latest() const;

 private:
  friend class watch;
  const std::shared_ptr<watch> watched_;
  const std::function<void()> changed_;
};

std::string digest_of(std::string_view bytes);
// Such as "/v1/kv/a%20b?dc=east". Parameters with no value are left out.
std::string target_of(std::string_view path, const std::map<std::string, std::string>& query = {});

}  // namespace troupe::client::templates
