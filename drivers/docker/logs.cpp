#include "drivers/docker/logs.hpp"

#include <absl/time/time.h>
#include <fcntl.h>
#include <spdlog/spdlog.h>

#include "drivers/base/system_error.hpp"
#include "drivers/files/allocation_folder.hpp"

namespace troupe::drivers::docker {
namespace {

using namespace std::chrono_literals;

constexpr std::array<const char*, 2> stream_names{"stdout", "stderr"};
constexpr auto silence_limit = 5s;
constexpr int most_attempts_to_finish = 5;
// The two streams' messages are not in one order of time.
constexpr auto overlap = 1min;

std::string cursor_name(const std::string& container) { return container + ".cursor"; }

std::uint64_t bytes_beyond(const log_cursor::place& place, const std::vector<log_file>& files) {
  std::uint64_t beyond = 0;
  for (const auto& file : files) {
    if (file.index > place.file) beyond += file.size;
    if (file.index == place.file && file.size > place.size) beyond += file.size - place.size;
  }
  return beyond;
}

}  // namespace

log_copier::log_copier(site& home, std::string name, const api::Inspected& container)
    : home_(home),
      name_(std::move(name)),
      id_(container.id()),
      task_(label_in(container.config().labels(), task_label)),
      form_(container.config().tty() ? framing::lines : framing::headers),
      frames_(form_) {}

result<> log_copier::open(const api::Notes& notes) {
  const std::filesystem::path path = notes.allocation_folder();
  const auto allocation = folder::open(path.parent_path()).and_then([&](const folder& all) {
    return allocation_folder::open(all, path.filename());
  });
  if (!allocation) return fail(allocation);
  auto logs = allocation->top().open_file("alloc/logs", O_RDONLY | O_DIRECTORY);
  if (!logs) return fail(logs);
  folder_ = std::move(*logs);
  auto file = home_.state.open_file(cursor_name(name_), O_RDWR | O_CREAT);
  if (!file) return fail(file);
  cursor_file_ = std::move(*file);
  const bool resumes = ::pread(cursor_file_.get(), &cursor_, sizeof cursor_, 0) == sizeof cursor_ &&
                       cursor_.run == notes.run();
  if (!resumes) cursor_ = {.run = notes.run()};

  for (const std::size_t each : {0, 1}) {
    const auto kept = allocation->logs(task_, stream_names.at(each));
    if (!kept) return fail(kept);
    auto& stream = streams_.at(each);
    if (resumes) stream.written_ahead = bytes_beyond(cursor_.streams.at(each), *kept);
    stream.files.emplace(task_.c_str(), stream_names.at(each),
                         shim::launch_header{.max_log_bytes = notes.max_log_bytes(),
                                             .max_log_files = notes.max_log_files()},
                         kept->empty() ? 0 : static_cast<std::uint32_t>(kept->back().index),
                         folder_.get());
    if (!stream.files->open()) return cannot("open the logs of", task_);
  }
  store_cursor();
  return {};
}

void log_copier::forget(const site& home, const std::string& name) {
  ::unlinkat(home.state.number(), cursor_name(name).c_str(), 0);
}

void log_copier::follow() {
  const std::scoped_lock lock(mutex_);
  if (attempts_to_finish_ == 0) read(true);
}

// A followed log may end before its last lines, so the rest is asked for anew.
result<> log_copier::finish() {
  std::unique_lock lock(mutex_);
  if (finished_ || ++attempts_to_finish_ > most_attempts_to_finish) return {};
  read(false);
  while (stream_ && news_.wait_for(lock, silence_limit) == std::cv_status::no_timeout) continue;
  if (finished_) return {};
  return fail(fault::unavailable, "{} has not sent the last of its output", home_.daemon->name());
}

void log_copier::read(bool follows) {
  const auto reading = ++reading_;
  frames_ = frame_reader(form_);
  for (auto& stream : streams_) {
    stream.repeats = 0;
    stream.caught_up = false;
  }
  const auto latest = duration(std::max(cursor_.streams[0].time, cursor_.streams[1].time));
  auto asked =
      get(fmt::format("/containers/{}/logs?stdout=1&stderr=1&timestamps=1&follow={}&since={}", id_,
                      follows, std::max(latest - overlap, duration()) / 1s));
  asked.timeout = duration::max();
  const auto take_piece = [reading](log_copier& self, const std::string& piece) {
    self.take(reading, &piece);
  };
  const auto take_end = [=](log_copier& self, const result<>& outcome) {
    if (outcome && !follows) self.take(reading, nullptr);
    self.ended(reading, follows, outcome);
  };
  stream_ = home_.daemon->peer()->open(std::move(asked), later().receiver(take_piece, take_end), 0);
}

errands<log_copier> log_copier::later() {
  return {home_, home_.copiers, name_, weak_from_this(), life_};
}

// No piece is the end.
void log_copier::take(std::uint64_t reading, const std::string* piece) {
  const std::scoped_lock lock(mutex_);
  if (reading != reading_) return;
  std::array<std::string, 2> fresh;
  const auto visit = [&](output_stream stream, std::string_view message) {
    take_message(stream, message, fresh);
  };
  if (piece) {
    frames_.read(*piece, visit);
  } else {
    frames_.finish(visit);
  }
  for (const std::size_t each : {0, 1}) {
    auto& stream = streams_.at(each);
    const auto known = std::min<std::uint64_t>(stream.written_ahead, fresh.at(each).size());
    stream.written_ahead -= known;
    stream.files->append(std::string_view(fresh.at(each)).substr(known));
  }
  store_cursor();
  news_.notify_all();
}

void log_copier::take_message(output_stream stream, std::string_view message,
                              std::array<std::string, 2>& fresh) {
  const auto each = static_cast<std::size_t>(stream);
  auto& state = streams_.at(each);
  auto& place = cursor_.streams.at(each);
  const auto stamp = message.substr(0, message.find(' '));
  absl::Time parsed;
  if (!absl::ParseTime(absl::RFC3339_full, {stamp.data(), stamp.size()}, &parsed, nullptr)) return;
  const auto time = absl::ToUnixNanos(parsed);
  if (!state.caught_up &&
      (time < place.time || (time == place.time && ++state.repeats <= place.count))) {
    return;
  }
  state.caught_up = true;
  place.count = time == place.time ? place.count + 1 : 1;
  place.time = time;
  fresh.at(each) += message.substr(std::min(stamp.size() + 1, message.size()));
}

void log_copier::store_cursor() {
  if (streams_[0].written_ahead + streams_[1].written_ahead > 0) return;
  for (const std::size_t each : {0, 1}) {
    cursor_.streams.at(each).file = streams_.at(each).files->index();
    cursor_.streams.at(each).size = streams_.at(each).files->size();
  }
  if (::pwrite(cursor_file_.get(), &cursor_, sizeof cursor_, 0) < 0) {
    spdlog::debug("cannot note how far the logs of {} have come", name_);
  }
}

void log_copier::ended(std::uint64_t reading, bool follows, const result<>& outcome) {
  const std::scoped_lock lock(mutex_);
  if (reading != reading_) return;
  stream_ = nullptr;
  // A refusal is for good: the container has gone, or its log driver cannot be read.
  const bool is_refused = !outcome && outcome.error().kind != fault::unavailable;
  finished_ = is_refused || (outcome && !follows);
  news_.notify_all();
  if (finished_ || !follows) return;
  later().after(1s, &log_copier::follow);
}

}  // namespace troupe::drivers::docker
