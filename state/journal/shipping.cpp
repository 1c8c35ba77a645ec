#include "state/journal/shipping.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <algorithm>
#include <cerrno>
#include <system_error>

#include "state/store/staging.hpp"

namespace troupe::state {
namespace {

constexpr std::uint64_t window = 4;  // Chunks sent and not yet staged.
constexpr std::size_t room_to_resume = std::size_t{1} << 20U;

[[noreturn]] void throw_errno(const char* doing) {
  throw std::system_error(errno, std::generic_category(), doing);
}

}  // namespace

spool::spool(const std::filesystem::path& folder) {
  std::string name = folder / "spool-XXXXXX";
  file_ = mkostemp(name.data(), O_CLOEXEC);
  if (file_ < 0) throw_errno("cannot make a spool");
  unlink(name.c_str());
}

spool::~spool() { close(file_); }

void spool::add(std::string_view chunk) {
  ends_.push_back((ends_.empty() ? 0 : ends_.back()) + chunk.size());
  while (!chunk.empty()) {
    const ssize_t written = write(file_, chunk.data(), chunk.size());
    if (written < 0) throw_errno("cannot write a spool");
    chunk.remove_prefix(written);
  }
}

std::string spool::read(std::size_t number) const {
  const std::uint64_t start = number == 0 ? 0 : ends_.at(number - 1);
  std::string chunk(ends_.at(number) - start, '\0');
  if (pread(file_, chunk.data(), chunk.size(), static_cast<off_t>(start)) != std::ssize(chunk)) {
    throw_errno("cannot read a spool");
  }
  return chunk;
}

bool has_room(const std::filesystem::path& folder) {
  try {
    spool(folder).add(std::string(room_to_resume, 'x'));
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

void shipments::errand::perform(const store::tables& file, const std::atomic<bool>& abandoned) {
  if (!source.chunks) {
    const auto made = std::make_shared<spool>(file.folder);
    const auto txn = file.file->read();
    export_replica(txn, [&](std::string_view each) {
      if (abandoned) throw std::runtime_error("the server is stopping");
      made->add(each);
    });
    if (made->count() == 0) made->add({});
    source = {raft_marks::load(txn).base, made};
  }
  *chunk.mutable_base() = source.base;
  chunk.set_count(source.chunks->count());
  chunk.set_writes(source.chunks->read(chunk.number()));
}

void shipments::begin(std::uint64_t to, std::uint64_t image_id, std::uint64_t applied) {
  if (!under_way_.contains(to) || delivered(to)) under_way_[to] = {image_id, applied};
}

bool shipments::due(const shipment& each, duration now) const {
  if (each.delivered) return false;
  if (!each.source.chunks || now - each.moved_at >= patience_) return true;
  return each.sent < std::min<std::uint64_t>(each.source.chunks->count(), each.staged + window);
}

bool shipments::due(duration now) const {
  return std::ranges::any_of(under_way_, [&](const auto& each) { return due(each.second, now); });
}

std::optional<shipments::errand> shipments::next(duration now) {
  for (auto& [to, each] : under_way_) {
    if (!due(each, now)) continue;
    // Something was lost. If all is staged, the last chunk again asks for the last receipt.
    if (each.source.chunks && now - each.moved_at >= patience_) {
      each.sent = std::min<std::uint64_t>(each.staged, each.source.chunks->count() - 1);
    }
    each.moved_at = now;
    errand made{to, each.source};
    made.chunk.set_image(each.id);
    made.chunk.set_number(each.sent++);
    return made;
  }
  return std::nullopt;
}

bool shipments::performed(const errand& done, duration now) {
  const auto found = under_way_.find(done.to);
  if (found == under_way_.end() || found->second.id != done.chunk.image()) return false;
  if (found->second.delivered) return false;
  found->second.source = done.source;
  found->second.moved_at = now;
  return true;
}

void shipments::acknowledge(std::uint64_t from, const pb::RaftMessage::Receipt& receipt,
                            duration now) {
  const auto found = under_way_.find(from);
  if (found == under_way_.end() || found->second.id != receipt.image()) return;
  shipment& each = found->second;
  if (receipt.matched() != 0) {
    each.delivered = true;
    each.source = {};
    return;
  }
  if (receipt.staged() > each.staged) each.moved_at = now;
  // With fewer than before, the peer has started again.
  each.sent =
      receipt.staged() < each.staged ? receipt.staged() : std::max(each.sent, receipt.staged());
  each.staged = receipt.staged();
}

bool shipments::delivered(std::uint64_t to) const {
  const auto found = under_way_.find(to);
  return found != under_way_.end() && found->second.delivered;
}

std::optional<std::uint64_t> shipments::needs_from(std::uint64_t to) const {
  const auto found = under_way_.find(to);
  if (found == under_way_.end()) return std::nullopt;
  return found->second.needs_from;
}

bool intake::add(pb::RaftMessage& message) {
  auto& chunk = *message.mutable_chunk();
  if (installing_) return false;
  if (chunk.image() != image_) {
    if (chunk.number() != 0) return false;
    abandon();
    image_ = chunk.image();
    base_ = chunk.base();
    lineage_ = message.lineage();
    count_ = chunk.count();
  }
  if (chunk.number() != received_) return false;
  ++received_;
  waiting_.push_back(std::move(*chunk.mutable_writes()));
  return true;
}

void intake::abandon() {
  if (under_way() && !installing_) *this = {};
}

void intake::plan(disk_work& work) {
  work.discards_image = std::exchange(littered_, false);
  work.chunks = std::exchange(waiting_, {});
  work.installs_image = installing_ = !work.chunks.empty() && received_ == count_;
}

void intake::performed(const disk_work& work) {
  if (work.installs_image) {
    *this = {};
    littered_ = false;
  } else if (!littered_) {
    staged_ += work.chunks.size();
  }
}

pb::RaftMessage::Receipt intake::receipt_for(std::uint64_t image) const {
  pb::RaftMessage::Receipt receipt;
  receipt.set_image(image);
  if (image == image_) receipt.set_staged(staged_);
  return receipt;
}

}  // namespace troupe::state
