#include "state/store/writes.hpp"

#include <algorithm>
#include <bit>
#include <boost/endian/buffers.hpp>
#include <cstring>
#include <stdexcept>
#include <tuple>
#include <vector>

#include "state/services.hpp"
#include "state/store/layout.hpp"

namespace troupe::state {
namespace {

using layout::join;
using layout::keyed;

struct write {
  layout::table table{};
  std::string key;
  bool erased = false;
  std::string value;
  const google::protobuf::MessageLite* record = nullptr;  // In place of `value`.
};

// In an entry, each of these is followed by its key and its value.
struct header {
  std::uint8_t table;
  std::uint8_t erased;
  boost::endian::big_uint16_buf_t key_size;
  boost::endian::big_uint32_buf_t value_size;
};

using state::job_of;
job_key job_of(const pb::Variable& value) { return {value.namespace_(), value.path()}; }

template <class Record>
std::string job_key_of(const Record& value) {
  const job_key job = job_of(value);
  if (!layout::nameable(job)) throw std::invalid_argument("a job's name cannot hold a NUL");
  return layout::key_of(job);
}

void add_indexes(std::vector<write>& out, const pb::JobHead& head, bool erased) {
  out.push_back({layout::active_jobs, job_key_of(head), erased || !head.active()});
  out.push_back({layout::due_jobs, job_key_of(head), erased || head.collect_at() == 0,
                 lmdb::pack(head.collect_at())});
}

template <class Record>
void add_writes(std::vector<write>& out, const Record& value, bool erased) {
  constexpr layout::home home = layout::home_of<Record>;
  std::string key;
  if constexpr (home.key == keyed::by_job) {
    key = job_key_of(value);
  } else if constexpr (home.key == keyed::by_job_and_revision) {
    key = join(job_key_of(value), lmdb::pack(value.revision()));
  } else if constexpr (home.key == keyed::by_job_and_id) {
    const std::string job = job_key_of(value);
    key = join(job, value.id());
    // An observation is found through its placement's entry.
    if (home.records != layout::observations) out.push_back({home.jobs, value.id(), erased, job});
    if constexpr (home.records == layout::placements) {
      out.push_back({layout::allocations_by_node, join(value.node_id(), value.id()), erased, job});
    }
  } else if constexpr (requires { value.id(); }) {
    key = value.id();
  } else if constexpr (requires { value.name(); }) {
    key = value.name();
  } else {
    key = layout::scheduler_key;
  }
  if constexpr (home.records == layout::heads) add_indexes(out, value, erased);
  if constexpr (home.records == layout::variables) {
    out.push_back({layout::locked_variables, key, erased || !value.has_lock()});
  }
  if constexpr (home.records == layout::acl_tokens) {
    out.push_back({layout::token_secrets, value.secret_id(), erased, key});
  }
  out.push_back({home.records, std::move(key), erased, {}, &value});
}

write write_of(const service_change& made) {
  const auto& holder = *made.holder;
  auto key = join(join(holder.namespace_(), made.instance->service_name()),
                  join(holder.id(), lmdb::pack(made.ordinal)));
  if (made.removed) return {layout::services, std::move(key), true};
  pb::Observation part;
  part.set_id(holder.id());
  part.set_namespace_(holder.namespace_());
  part.set_job_id(holder.job_id());
  part.set_node_id(holder.node_id());
  part.set_create_index(holder.create_index());
  part.set_modify_index(holder.modify_index());
  *part.add_services() = *made.instance;
  return {layout::services, std::move(key), false, part.SerializeAsString()};
}

void add_writes(std::vector<write>& out, const fact& each) {
  for (const auto& made : service_changes(each)) out.push_back(write_of(made));
  std::visit([&](const auto& value) { add_writes(out, *value, each.erased); }, each.value);
}

std::size_t value_size(const write& each) {
  if (each.erased) return 0;
  return each.record != nullptr ? each.record->ByteSizeLong() : each.value.size();
}

void encode(std::string& out, const write& each) {
  const std::size_t size = value_size(each);
  header front{each.table, static_cast<std::uint8_t>(each.erased), {}, {}};
  front.key_size = each.key.size();
  front.value_size = size;
  const auto bytes = std::bit_cast<std::array<char, sizeof front>>(front);
  out.append(bytes.data(), bytes.size()).append(each.key);
  if (size == 0) return;
  if (each.record == nullptr) {
    out += each.value;
    return;
  }
  out.resize(out.size() + size);
  each.record->SerializeWithCachedSizesToArray(
      std::bit_cast<std::uint8_t*>(&out[out.size() - size]));
}

std::string_view take(std::string_view& encoded, std::size_t size) {
  if (encoded.size() < size) throw lmdb::failure("a log entry is cut short");
  const auto taken = encoded.substr(0, size);
  encoded.remove_prefix(size);
  return taken;
}

}  // namespace

std::size_t measure(const change& made) {
  std::size_t total = 0;
  std::vector<write> writes;
  for (const fact& each : made.facts()) {
    writes.clear();
    add_writes(writes, each);
    for (const write& one : writes) {
      if (one.key.empty() || one.key.size() > lmdb::max_key_size) {
        throw std::invalid_argument(fmt::format("a key in {} takes {} bytes, and must take 1 to {}",
                                                layout::table_names.at(one.table), one.key.size(),
                                                lmdb::max_key_size));
      }
      total += sizeof(header) + one.key.size() + value_size(one);
    }
  }
  return total;
}

std::string encode_writes(std::span<const change> stamped) {
  if (stamped.empty()) return {};
  std::vector<write> writes;
  std::array<std::uint64_t, layout::table_names.size()> changed_at{};
  for (const change& made : stamped) {
    const std::size_t first = writes.size();
    for (const fact& each : made.facts()) add_writes(writes, each);
    for (const write& each : std::span(writes).subspan(first)) {
      changed_at.at(each.table) = made.index();
    }
  }
  const auto set_index = [&](std::string_view name, std::uint64_t index) {
    if (index != 0)
      writes.push_back({layout::indexes, std::string(name), false, lmdb::pack(index)});
  };
  for (std::size_t table = 0; table < changed_at.size(); ++table) {
    set_index(layout::table_names.at(table), changed_at.at(table));
  }
  set_index(layout::last_change, stamped.back().index());

  // Key order also keeps LMDB on the pages that it has just touched.
  std::vector<const write*> ordered;
  ordered.reserve(writes.size());
  for (const write& each : writes) ordered.push_back(&each);
  std::ranges::sort(ordered, [](const write* left, const write* right) {
    return std::tie(left->table, left->key, right) < std::tie(right->table, right->key, left);
  });
  std::string out;
  const write* previous = nullptr;
  for (const write* each : ordered) {
    if (previous == nullptr || previous->table != each->table || previous->key != each->key) {
      encode(out, *each);
    }
    previous = each;
  }
  return out;
}

void encode_write(std::string& out, const raw_write& each) {
  header front{each.table, static_cast<std::uint8_t>(each.erased), {}, {}};
  front.key_size = each.key.size();
  front.value_size = each.value.size();
  const auto bytes = std::bit_cast<std::array<char, sizeof front>>(front);
  out.append(bytes.data(), bytes.size()).append(each.key).append(each.value);
}

void visit_writes(std::string_view encoded, const std::function<void(const raw_write&)>& visit) {
  while (!encoded.empty()) {
    header front{};
    std::memcpy(&front, take(encoded, sizeof front).data(), sizeof front);
    const auto key = take(encoded, front.key_size.value());
    const auto value = take(encoded, front.value_size.value());
    visit({front.table, key, value, front.erased != 0});
  }
}

void apply_writes(lmdb::transaction& txn, std::string_view encoded) {
  visit_writes(encoded, [&](const raw_write& each) {
    each.erased ? txn.erase(each.table, each.key) : txn.put(each.table, each.key, each.value);
  });
}

}  // namespace troupe::state
