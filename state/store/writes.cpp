#include "state/store/writes.hpp"

#include <absl/functional/function_ref.h>
#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>
#include <vector>

#include "state/services.hpp"
#include "state/store/layout.hpp"

namespace troupe::state {
namespace {

using layout::keyed;

// A key or a value, to be joined with NULs.
using parts = std::initializer_list<std::string_view>;

// Valid only during the call that it is passed to.
struct write {
  layout::table table{};
  parts key;
  bool erased = false;
  parts value;
  const google::protobuf::MessageLite* record = nullptr;  // In place of `value`.
};
using sink = absl::FunctionRef<void(const write&)>;

std::size_t joined_size(parts all) {
  std::size_t size = 0;
  for (const auto part : all) size += part.size() + 1;
  return size == 0 ? 0 : size - 1;
}

void append_joined(std::string& out, parts all) {
  for (bool first = true; const auto part : all) {
    if (!std::exchange(first, false)) out += '\0';
    out += part;
  }
}

const std::string& job_id_of(const pb::JobHead& head) { return head.id(); }
const std::string& job_id_of(const pb::Variable& value) { return value.path(); }
const std::string& job_id_of(const auto& value) { return value.job_id(); }

void list_indexes(const pb::JobHead& head, const fact& made, sink take) {
  const auto* before = made.erased ? nullptr : static_cast<const pb::JobHead*>(made.replaced.get());
  const parts job = {head.namespace_(), head.id()};
  if (before == nullptr || before->active() != head.active()) {
    take({layout::active_jobs, job, made.erased || !head.active()});
  }
  if (before == nullptr || before->collect_at() != head.collect_at()) {
    take({layout::due_jobs,
          job,
          made.erased || head.collect_at() == 0,
          {lmdb::pack(head.collect_at())}});
  }
}

template <class Record>
void list_of_job(const Record& value, const fact& made, sink take) {
  constexpr layout::home home = layout::home_of<Record>;
  const std::string_view space = value.namespace_();
  const std::string_view id = job_id_of(value);
  if (space.find('\0') != std::string_view::npos || id.find('\0') != std::string_view::npos) {
    throw std::invalid_argument("a job's name cannot hold a NUL");
  }
  const parts job = {space, id};
  if constexpr (home.key == keyed::by_job) {
    take({home.records, job, made.erased, {}, &value});
  } else if constexpr (home.key == keyed::by_job_and_revision) {
    take({home.records, {space, id, lmdb::pack(value.revision())}, made.erased, {}, &value});
  } else {
    take({home.records, {space, id, value.id()}, made.erased, {}, &value});
    // An observation is found through its placement's entry, and no entry ever changes.
    if (home.records == layout::observations || made.replaced) return;
    take({home.jobs, {value.id()}, made.erased, job});
  }
  if constexpr (home.records == layout::placements) {
    take({layout::allocations_by_node, {value.node_id(), value.id()}, made.erased, job});
  } else if constexpr (home.records == layout::heads) {
    list_indexes(value, made, take);
  } else if constexpr (home.records == layout::variables) {
    take({layout::locked_variables, job, made.erased || !value.has_lock()});
  }
}

template <class Record>
void list_writes(const Record& value, const fact& made, sink take) {
  constexpr layout::home home = layout::home_of<Record>;
  if constexpr (home.key != keyed::by_name) {
    list_of_job(value, made, take);
  } else if constexpr (requires { value.id(); }) {
    take({home.records, {value.id()}, made.erased, {}, &value});
  } else if constexpr (requires { value.name(); }) {
    take({home.records, {value.name()}, made.erased, {}, &value});
  } else {
    take({home.records, {layout::scheduler_key}, made.erased, {}, &value});
  }
  if constexpr (home.records == layout::acl_tokens) {
    take({layout::token_secrets, {value.secret_id()}, made.erased, {value.id()}});
  }
}

void list_writes(const service_change& made, sink take) {
  const auto& holder = *made.holder;
  pb::Observation part;
  part.set_id(holder.id());
  part.set_namespace_(holder.namespace_());
  part.set_job_id(holder.job_id());
  part.set_node_id(holder.node_id());
  part.set_create_index(holder.create_index());
  part.set_modify_index(holder.modify_index());
  *part.add_services() = *made.instance;
  take({layout::services,
        {holder.namespace_(), made.instance->service_name(), holder.id(), lmdb::pack(made.ordinal)},
        made.removed,
        {part.SerializeAsString()}});
}

void list_writes(const change& made, sink take) {
  for (const fact& each : made.facts()) {
    for (const auto& service : service_changes(each)) list_writes(service, take);
    std::visit([&](const auto& value) { list_writes(*value, each, take); }, each.value);
  }
}

// The writes of one entry. A record is serialized only if no later write takes its key.
class encoder {
 public:
  void add(const write& each) {
    const std::size_t start = texts_.size();
    append_joined(texts_, each.key);
    const std::size_t middle = texts_.size();
    if (!each.erased) append_joined(texts_, each.value);
    tables_.at(each.table)
        .push_back({start, middle - start, texts_.size() - middle,
                    each.erased ? nullptr : each.record, each.erased});
  }

  std::string finish() {
    std::size_t total = 0;
    for (auto& rows : tables_) {
      keep_last(rows);
      for (row& each : rows) {
        if (each.record != nullptr) each.value_size = each.record->ByteSizeLong();
        total += write_header_size + each.key_size + each.value_size;
      }
    }
    std::string out(total, '\0');
    char* at = out.data();
    for (std::uint8_t table = 0; const auto& rows : tables_) {
      for (const row& each : rows) at = encode(at, table, each);
      ++table;
    }
    return out;
  }

 private:
  struct row {
    std::size_t start = 0;  // In `texts_`, of its key and then its value.
    std::size_t key_size = 0;
    std::size_t value_size = 0;
    const google::protobuf::MessageLite* record = nullptr;
    bool erased = false;
  };

  std::string_view key_of(const row& each) const { return {&texts_[each.start], each.key_size}; }

  // Key order also keeps LMDB on the pages that it has just touched.
  void keep_last(std::vector<row>& rows) const {
    std::ranges::sort(rows, [this](const row& left, const row& right) {
      const int order = key_of(left).compare(key_of(right));
      return order != 0 ? order < 0 : left.start > right.start;
    });
    const auto key = [this](const row& each) { return key_of(each); };
    rows.erase(std::ranges::unique(rows, {}, key).begin(), rows.end());
  }

  char* encode(char* at, std::uint8_t table, const row& each) const {
    at = encode_write_header(at, table, each.erased, each.key_size, each.value_size);
    if (each.record == nullptr) {
      return std::copy_n(&texts_[each.start], each.key_size + each.value_size, at);
    }
    at = std::copy_n(&texts_[each.start], each.key_size, at);
    each.record->SerializeWithCachedSizesToArray(std::bit_cast<std::uint8_t*>(at));
    return at + each.value_size;
  }

  std::string texts_;
  std::array<std::vector<row>, layout::table_names.size()> tables_;
};

}  // namespace

std::size_t measure(const change& made) {
  std::size_t total = 0;
  list_writes(made, [&](const write& each) {
    const std::size_t key_size = joined_size(each.key);
    if (key_size == 0 || key_size > lmdb::max_key_size) {
      throw std::invalid_argument(fmt::format("a key in {} takes {} bytes, and must take 1 to {}",
                                              layout::table_names.at(each.table), key_size,
                                              lmdb::max_key_size));
    }
    total += write_header_size + key_size;
    if (each.erased) return;
    total += each.record != nullptr ? each.record->ByteSizeLong() : joined_size(each.value);
  });
  return total;
}

std::string encode_writes(std::span<const change> stamped) {
  if (stamped.empty()) return {};
  encoder entry;
  std::array<std::uint64_t, layout::table_names.size()> changed_at{};
  for (const change& made : stamped) {
    list_writes(made, [&](const write& each) {
      entry.add(each);
      changed_at.at(each.table) = made.index();
    });
  }
  const auto set_index = [&](std::string_view name, std::uint64_t index) {
    if (index != 0) entry.add({layout::indexes, {name}, false, {lmdb::pack(index)}});
  };
  for (std::size_t table = 0; table < changed_at.size(); ++table) {
    set_index(layout::table_names.at(table), changed_at.at(table));
  }
  set_index(layout::last_change, stamped.back().index());
  return entry.finish();
}

}  // namespace troupe::state
