// An allocation's files and logs, under /v1/client/fs.
#include <spdlog/spdlog.h>
#include <atomic>

#include "net/gateway/feed.hpp"
#include "net/gateway/file_readers.hpp"
#include "net/gateway/listing.hpp"
#include "net/gateway/routes.hpp"

namespace troupe::gateway {
namespace {

using namespace std::chrono_literals;

constexpr duration shortest_poll = 5ms;
constexpr duration longest_poll = 200ms;

// Sends a reader's pieces, each once the last has left, as frames or as plain bytes.
class pump : public std::enable_shared_from_this<pump> {
 public:
  static void start(call& asked, std::unique_ptr<file_reader> source, bool plain) {
    const auto self = std::make_shared<pump>(asked, std::move(source), plain);
    // Whatever a task wrote, a browser must take it as text.
    asked.out->begin({200,
                      {{"Content-Type", plain ? "text/plain; charset=utf-8" : "application/json"},
                       {"Content-Security-Policy", "default-src 'none'; sandbox"}}});
    asked.out->on_gone([weak = std::weak_ptr(self)] {
      if (const auto left = weak.lock()) left->gone_ = true;
    });
    self->step();
  }

  pump(call& asked, std::unique_ptr<file_reader> source, bool plain)
      : call_(asked.shared_from_this()), source_(std::move(source)), plain_(plain) {}

 private:
  std::function<void()> resume() {
    return
        [self = shared_from_this()] { self->call_->agent.workers.post([self] { self->step(); }); };
  }

  // If it schedules nothing, the pump is dropped, and an unfinished reply is broken off.
  void step() {
    if (gone_) return;
    std::optional<pb::FileFrame> frame;
    try {
      frame = source_->next();
    } catch (const std::exception& failed) {
      return spdlog::warn("cannot read from allocation {}: {}", call_->id, failed.what());
    }
    if (frame) {
      quiet_for_ = {};
      auto piece = plain_ ? std::move(*frame->mutable_data()) : json::encode(*frame);
      return call_->out->write(std::move(piece), resume());
    }
    if (source_->ended()) return call_->out->end();
    if (!plain_ && quiet_for_ >= heartbeat_interval) {
      quiet_for_ = 1s;
      return call_->out->write("{}", resume());
    }
    const auto pause = std::clamp(quiet_for_ / 2, shortest_poll, longest_poll);
    quiet_for_ += pause;
    call_->agent.timers->after(pause, resume());
  }

  std::shared_ptr<call> call_;
  std::unique_ptr<file_reader> source_;
  bool plain_;
  duration quiet_for_{};
  std::atomic<bool> gone_ = false;
};

file_reader::start start_of(const call& asked, bool follows_by_default) {
  const auto& origin = asked.text("origin");
  if (!origin.empty() && origin != "start" && origin != "end") {
    refuse(fault::invalid, "?origin must be start or end, not \"{}\"", origin);
  }
  return {.offset = asked.number("offset").value_or(0),
          .from_end = origin == "end",
          .follow = asked.flag("follow", follows_by_default)};
}

void list(call& asked) {
  const auto path = asked.text("path").empty() ? "/" : asked.text("path");
  listing entries(asked, *pb::FileInfo::descriptor());
  for (const auto& each : require(asked.agent.client->list_files(asked.id, path))) {
    if (each.name() < entries.range().from || !entries.matches(each)) continue;
    if (!entries.add(each.name(), each)) break;
  }
  auto [json, next_token] = entries.finish();
  http::fields headers;
  if (!next_token.empty()) headers.emplace_back("X-Nomad-NextToken", next_token);
  asked.reply_json(std::make_shared<const std::string>(std::move(json)), std::move(headers));
}

void describe(call& asked) {
  asked.reply(require(asked.agent.client->stat_file(asked.id, asked.required("path"))));
}

void cat(call& asked) {
  pump::start(asked, read_file(*asked.agent.client, asked.id, asked.required("path"), {}), true);
}

void read_at(call& asked) {
  // Nomad's clients ask for all of the rest with 0 or -1.
  const auto limit = asked.text("limit") == "-1" ? 0 : asked.number("limit").value_or(0);
  pump::start(
      asked,
      read_file(*asked.agent.client, asked.id, asked.required("path"),
                {.offset = asked.number("offset").value_or(0)}, limit == 0 ? UINT64_MAX : limit),
      true);
}

void stream(call& asked) {
  pump::start(
      asked,
      read_file(*asked.agent.client, asked.id, asked.required("path"), start_of(asked, true)),
      false);
}

void logs(call& asked) {
  const auto& type = asked.text("type");
  if (type != "stdout" && type != "stderr")
    refuse(fault::invalid, "?type must be stdout or stderr");
  const bool plain = asked.flag("plain");
  auto from = start_of(asked, false);
  // Nomad's CLI reads frames, and spins for good if they end while it follows both streams.
  from.ends_with_task = plain;
  pump::start(asked, read_logs(*asked.agent.client, asked.id, asked.required("task"), type, from),
              plain);
}

}  // namespace

void add_file_routes(route_table& routes) {
  routes.serve(method::get, "/v1/client/fs/ls/*", home::allocation, list).slow();
  routes.serve(method::get, "/v1/client/fs/stat/*", home::allocation, describe).slow();
  routes.serve(method::get, "/v1/client/fs/cat/*", home::allocation, cat).slow();
  routes.serve(method::get, "/v1/client/fs/readat/*", home::allocation, read_at).slow();
  routes.serve(method::get, "/v1/client/fs/stream/*", home::allocation, stream).slow();
  routes.serve(method::get, "/v1/client/fs/logs/*", home::allocation, logs).slow();
}

}  // namespace troupe::gateway
