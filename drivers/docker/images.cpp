#include "drivers/docker/images.hpp"

#include <spdlog/spdlog.h>
#include <algorithm>

#include "drivers/base/kernel_text.hpp"
#include "drivers/base/system_error.hpp"
#include "drivers/docker/errands.hpp"
#include "spec/text/duration.hpp"
#include "spec/text/words.hpp"
#include "state/json/codec.hpp"

namespace troupe::drivers::docker {
namespace {

using namespace std::chrono_literals;
using steady = std::chrono::steady_clock;

constexpr auto news_interval = 5s;
constexpr auto retry_delay = 2s;
constexpr std::size_t upload_size = std::size_t{256} << 10U;

// A file for each image that Troupe brought, named by its ID, lists the references it was asked by.
constexpr std::string_view marks = "images";

// An engine gives every failure of a registry the same status, so only its words tell.
bool may_pass(const error& cause) {
  const auto signs = spec::split(
      "imeout|timed out|deadline exceeded|connection refused|connection reset|unreachable|EOF|"
      "server misbehaving|Bad Gateway|Service Unavailable|Gateway Time",
      "|");
  return cause.kind == fault::unavailable || std::ranges::any_of(signs, [&](std::string_view sign) {
           return cause.message.find(sign) != std::string::npos;
         });
}

// Without the "sha256:" that only some replies have.
std::string bare_id(std::string_view id) { return std::string(spec::split(id, ":").back()); }

result<std::string> id_of(const site& home, std::string_view reference) {
  api::Created image;
  return home.daemon
      ->call(get(fmt::format("/images/{}/json", http::escape(reference))), in_good_time(), image)
      .map([&] { return bare_id(image.id()); });
}

}  // namespace

// One pull or load. But for `join`, all of it runs under one key of the callers.
class transfer : public std::enable_shared_from_this<transfer> {
 public:
  transfer(site& home, image_store& store, image_source source)
      : home_(home), store_(store), source_(std::move(source)) {}

  // False if it has ended.
  bool join(const std::shared_ptr<image_listener>& listener) {
    const std::scoped_lock lock(mutex_);
    listeners_.push_back(listener);
    return !ended_;
  }

  void begin_after(duration delay) { later().after(delay, &transfer::begin); }

 private:
  struct layer {
    std::int64_t fetched = 0;
    std::int64_t size = 0;
    bool is_ready = false;
  };

  errands<transfer> later() {
    return {home_, home_.callers, "image " + source_.reference, weak_from_this(), attempt_};
  }

  void begin() {
    auto asked = post("/images/create?fromImage=" + http::escape(source_.reference));
    if (!source_.credentials.empty()) asked.headers = {{"X-Registry-Auth", source_.credentials}};
    struct stat file{};
    if (source_.archive) {
      asked = post("/images/load?quiet=1");
      asked.headers = {{"Content-Type", "application/x-tar"}};
      ::fstat(source_.archive->get(), &file);
    }
    asked.timeout = duration::max();
    heard_at_ = steady::now();
    unread_.clear();
    uploaded_ = 0;
    upload_size_ = file.st_size;

    stream_ = home_.daemon->peer()->open(
        std::move(asked), later().receiver(&transfer::read, &transfer::conclude), upload_size_);
    upload();
    watch_silence();
  }

  void upload() {
    if (uploaded_ == upload_size_) return;
    std::string bytes(std::min<std::size_t>(upload_size, upload_size_ - uploaded_), '\0');
    const auto size = ::pread(source_.archive->get(), bytes.data(), bytes.size(), uploaded_);
    if (size <= 0) return conclude(fail(fault::invalid, "its archive cannot be read to its end"));
    bytes.resize(size);
    uploaded_ += size;
    heard_at_ = steady::now();
    stream_->write(std::move(bytes), [next = later()] { next.soon(&transfer::upload); });
  }

  void watch_silence() {
    const duration patience(home_.allowed.pull_activity_timeout());
    const auto left = heard_at_ + patience - steady::now();
    if (left <= duration::zero()) {
      return conclude(fail(fault::unavailable, "no news for {}", spec::format_duration(patience)));
    }
    later().after(left, &transfer::watch_silence);
  }

  void read(const std::string& piece) {
    heard_at_ = steady::now();
    unread_ += piece;
    const auto whole = unread_.substr(0, unread_.rfind('\n') + 1);
    unread_.erase(0, whole.size());
    for (const auto line : split(whole, "\r\n")) {
      api::Progress news;
      if (!json::decode(line, news)) continue;
      const auto& complaint = news.error().empty() ? news.error_detail().message() : news.error();
      if (!complaint.empty()) return conclude(fail(fault::internal, "{}", complaint));
      count(news);
    }
    if (layers_.empty() || heard_at_ < told_at_ + news_interval) return;
    told_at_ = heard_at_;
    layer all;
    for (const auto& [id, each] : layers_) {
      all.fetched += each.fetched;
      all.size += each.size;
    }
    const auto ready =
        std::ranges::count_if(layers_, [](const auto& each) { return each.second.is_ready; });
    tell(fmt::format("Downloading image {}: {} of {} layers ready, {} of {} MiB", source_.reference,
                     ready, layers_.size(), all.fetched >> 20, all.size >> 20));
  }

  void count(const api::Progress& news) {
    if (news.id().empty() || news.status().starts_with("Pulling from")) return;
    auto& known = layers_[news.id()];
    if (news.status() == "Downloading") {
      known.fetched = news.progress_detail().current();
      known.size = std::max(known.fetched, news.progress_detail().total());
    } else if (news.status().ends_with("complete") || news.status() == "Already exists") {
      known.fetched = known.size;
      known.is_ready = news.status() != "Download complete";
    }
  }

  void conclude(const result<>& outcome) {
    attempt_ = new_attempt();
    stream_ = nullptr;
    if (!outcome && may_pass(outcome.error()) &&
        (!source_.archive || failed_with(outcome, fault::unavailable))) {
      tell(
          fmt::format("Trying again for image {}: {}", source_.reference, outcome.error().message));
      for (const auto& listener : listeners(false)) listener->stalled();
      return begin_after(retry_delay);
    }
    if (!outcome && source_.may_go_without && !source_.credentials.empty()) {
      source_.credentials.clear();
      return begin();
    }
    if (outcome) store_.remember(source_.reference);
    for (const auto& listener : listeners(true)) listener->done(outcome);
  }

  void tell(const std::string& news) {
    for (const auto& listener : listeners(false)) listener->progress(news);
  }

  std::vector<std::shared_ptr<image_listener>> listeners(bool for_last_time) {
    const std::scoped_lock lock(mutex_);
    ended_ = for_last_time;
    std::vector<std::shared_ptr<image_listener>> left;
    for (const auto& weak : listeners_) {
      if (auto listener = weak.lock()) left.push_back(std::move(listener));
    }
    return left;
  }

  site& home_;
  image_store& store_;
  image_source source_;
  attempt attempt_ = new_attempt();
  std::unique_ptr<http::stream> stream_;
  std::string unread_;
  std::map<std::string, layer> layers_;
  off_t uploaded_ = 0;
  off_t upload_size_ = 0;
  deadline heard_at_;
  deadline told_at_ = steady::now();

  std::mutex mutex_;
  std::vector<std::weak_ptr<image_listener>> listeners_;
  bool ended_ = false;
};

image_claim image_store::fetch(image_source source, image_listener listener) {
  image_claim claim{.listener = std::make_shared<image_listener>(std::move(listener))};
  const std::scoped_lock lock(mutex_);
  std::erase_if(pulls_, [](const auto& each) { return each.second.expired(); });
  std::weak_ptr<transfer> unshared;
  auto& known =
      source.archive
          ? unshared
          : pulls_[{source.reference, source.credentials + (source.may_go_without ? "?" : "")}];
  claim.shared = known.lock();
  if (claim.shared && claim.shared->join(claim.listener)) return claim;
  known = claim.shared = std::make_shared<transfer>(home_, *this, std::move(source));
  claim.shared->join(claim.listener);
  claim.shared->begin_after({});
  return claim;
}

bool image_store::engine_has(const std::string& reference) const {
  return id_of(home_, reference).has_value();
}

void image_store::remember(const std::string& reference) {
  if (!home_.allowed.gc().image()) return;
  const auto id = id_of(home_, reference);
  if (!id) return;
  const auto mark = std::filesystem::path(marks) / *id;
  const std::scoped_lock lock(mutex_);
  const auto known = read_text(home_.node.state_folder / mark);
  if (std::ranges::count(split(known), reference) > 0) return;
  if (const auto stored = home_.state.replace(mark, known + reference + "\n", 0600); !stored) {
    spdlog::warn("image {} will not be cleaned up: {}", reference, stored.error().message);
  }
}

// By its references, so that it stays if someone else has given it another.
result<> image_store::remove(const std::string& id) {
  const auto references = read_text(home_.node.state_folder / marks / id);
  bool was_named = false;
  for (const auto reference : split(references)) {
    const auto named = id_of(home_, reference);
    if (failed_with(named, fault::unavailable)) return fail(named);
    if (named.value_or("") != id) continue;
    was_named = true;
    const auto removed =
        home_.daemon->call(erase("/images/" + http::escape(reference)), in_good_time());
    if (!removed) return fail(removed);
  }
  // Otherwise a newer pull has taken its name.
  api::Image image;
  const auto found =
      home_.daemon->call(get(fmt::format("/images/{}/json", id)), in_good_time(), image);
  if (was_named || failed_with(found, fault::not_found) || !image.repo_tags().empty()) return {};
  return home_.daemon->order(erase("/images/" + id), in_good_time());
}

std::optional<duration> image_store::clean(const std::set<std::string>& used_ids) {
  const auto folder = home_.state.enter(marks);
  if (!folder || !home_.allowed.gc().image()) return std::nullopt;
  std::set<std::string> used;
  for (const auto& id : used_ids) used.insert(bare_id(id));
  const auto since_before = std::exchange(unused_since_, {});
  std::optional<duration> soonest;
  for (const auto& id : folder->names().value_or(std::vector<std::string>())) {
    if (used.contains(id)) continue;
    const auto known = since_before.find(id);
    const auto since = known != since_before.end() ? known->second : steady::now();
    const auto left = since + duration(home_.allowed.gc().image_delay()) - steady::now();
    if (left > duration::zero()) {
      soonest = std::min(soonest.value_or(left), left);
    } else if (const auto removed = remove(id)) {
      ::unlinkat(folder->number(), id.c_str(), 0);
      continue;
    } else {
      spdlog::debug("image {} stays for now: {}", id, removed.error().message);
    }
    unused_since_[id] = since;
  }
  return soonest;
}

}  // namespace troupe::drivers::docker
