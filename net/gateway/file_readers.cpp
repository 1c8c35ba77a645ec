#include "net/gateway/file_readers.hpp"

#include <sys/stat.h>
#include <algorithm>
#include <system_error>

#include "net/gateway/call.hpp"

namespace troupe::gateway {
namespace {

constexpr std::uint64_t piece_bytes = std::uint64_t{128} << 10U;

std::uint64_t position_in(std::uint64_t size, const file_reader::start& from) {
  const auto distance = std::min(from.offset, size);
  return from.from_end ? size - distance : distance;
}

struct open_file {
  std::string path;
  drivers::descriptor descriptor;
  std::uint64_t offset = 0;

  [[nodiscard]] struct stat status() const {
    struct stat found{};
    if (::fstat(descriptor.get(), &found) != 0)
      throw std::system_error(errno, std::generic_category(), path);
    return found;
  }

  [[nodiscard]] std::uint64_t size() const { return status().st_size; }

  [[nodiscard]] pb::FileFrame frame() const {
    pb::FileFrame made;
    made.set_file(path);
    made.set_offset(static_cast<std::int64_t>(offset));
    return made;
  }

  // Unset at `end`, or at the end of the file.
  std::optional<pb::FileFrame> read_until(std::uint64_t end) {
    if (end <= offset) return std::nullopt;
    std::string data(std::min(end - offset, piece_bytes), '\0');
    const auto count =
        ::pread(descriptor.get(), data.data(), data.size(), static_cast<off_t>(offset));
    if (count < 0) throw std::system_error(errno, std::generic_category(), path);
    if (count == 0) return std::nullopt;
    data.resize(count);
    offset += count;
    auto made = frame();
    made.set_data(std::move(data));
    return made;
  }
};

class single_file final : public file_reader {
 public:
  single_file(open_file file, start from, std::uint64_t limit)
      : file_(std::move(file)), follow_(from.follow) {
    const auto size = file_.size();
    file_.offset = position_in(size, from);
    end_ = file_.offset + std::min(limit, size - file_.offset);
  }

  std::optional<pb::FileFrame> next() override {
    if (!follow_) return file_.read_until(end_);
    const auto status = file_.status();
    const std::uint64_t size = status.st_size;
    if (size < file_.offset) {
      file_.offset = 0;
      return event("file truncated");
    }
    if (size > file_.offset || status.st_nlink > 0) return file_.read_until(size);
    follow_ = false;
    end_ = 0;
    return event("file deleted");
  }

  [[nodiscard]] bool ended() const override { return !follow_; }

 private:
  [[nodiscard]] pb::FileFrame event(const char* what) const {
    auto made = file_.frame();
    made.set_file_event(what);
    return made;
  }

  open_file file_;
  bool follow_;
  std::uint64_t end_ = 0;
};

class rotated_logs final : public file_reader {
 public:
  rotated_logs(const client::client& node, std::string allocation, std::string task,
               std::string stream, start from)
      : node_(node),
        allocation_(std::move(allocation)),
        task_(std::move(task)),
        stream_(std::move(stream)),
        ends_with_task_(from.ends_with_task) {
    const auto files = require(node_.log_files(allocation_, task_, stream_));
    if (files.empty() && !from.follow)
      refuse(fault::not_found, "task \"{}\" has no logs yet", task_);
    if (files.empty()) return;
    if (!from.follow) last_ = files.back();
    std::uint64_t total = 0;
    for (const auto& each : files) total += each.size;
    skip_ = position_in(total, from);
    for (const auto& each : files) {
      index_ = each.index;
      if (skip_ < each.size || &each == &files.back()) break;
      skip_ -= each.size;
    }
  }

  std::optional<pb::FileFrame> next() override {
    while (true) {
      if (auto frame = read_open_file()) return frame;
      if (last_ && index_ > last_->index) return std::nullopt;
      // In this order: what was written before the task ended or its log rotated is still read.
      const auto task_over = node_.task_finished(allocation_, task_);
      const auto files =
          node_.log_files(allocation_, task_, stream_).value_or(std::vector<client::log_file>());
      if (auto frame = read_open_file()) return frame;
      const auto later = std::ranges::lower_bound(files, index_, {}, &client::log_file::index);
      if (later == files.end() || (last_ && later->index > last_->index)) {
        finished_ = !task_over || (*task_over && ends_with_task_);
        return std::nullopt;
      }
      open(*later);
    }
  }

  [[nodiscard]] bool ended() const override { return last_ || finished_; }

 private:
  std::optional<pb::FileFrame> read_open_file() {
    if (!file_) return std::nullopt;
    return file_->read_until(last_ && index_ > last_->index ? last_->size : file_->size());
  }

  void open(const client::log_file& log) {
    const auto offset = log.index == index_ ? skip_ : 0;
    skip_ = 0;
    index_ = log.index + 1;
    file_.reset();
    auto opened = node_.open_file(allocation_, log.path);
    if (!opened && opened.error().kind == fault::not_found) return;  // Just rotated away.
    file_ = {log.path, require(std::move(opened)), offset};
  }

  const client::client& node_;
  std::string allocation_;
  std::string task_;
  std::string stream_;
  bool ends_with_task_;
  std::optional<client::log_file> last_;  // Where to stop, unless following.
  std::optional<open_file> file_;
  std::uint64_t index_ = 0;  // Of the next file to open.
  std::uint64_t skip_ = 0;   // How much of that one to leave out.
  bool finished_ = false;
};

}  // namespace

std::unique_ptr<file_reader> read_file(const client::client& node, const std::string& allocation,
                                       const std::string& path, file_reader::start from,
                                       std::uint64_t limit) {
  return std::make_unique<single_file>(open_file{path, require(node.open_file(allocation, path))},
                                       from, limit);
}

std::unique_ptr<file_reader> read_logs(const client::client& node, const std::string& allocation,
                                       const std::string& task, const std::string& stream,
                                       file_reader::start from) {
  return std::make_unique<rotated_logs>(node, allocation, task, stream, from);
}

}  // namespace troupe::gateway
