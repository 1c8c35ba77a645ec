// A snapshot file. Nomad's CLI checks those that it handles, so it has Nomad's wrapping: a gzipped
// tar of meta.json, state.bin and their SHA256SUMS. state.bin is the chunks of the store's image,
// each behind its size in eight bytes.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "net/backup.pb.h"
#include "state/base/result.hpp"

struct evp_md_ctx_st;

namespace troupe::backup {

// The request header that holds the JSON of pb::SnapshotKeys.
inline constexpr const char* key_header = "x-troupe-snapshot-key";

class checksum {
 public:
  checksum();
  void add(std::string_view bytes);

  // Call one of these, once.
  std::string in_hex();
  std::string as_digest_header();

 private:
  std::string finish();
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> state_;
};

using chunk_sink = std::function<void(std::string_view chunk)>;

// Fills in the meta's size. `produce` is called twice, and must give the same chunks each time.
result<> write_archive(pb::SnapshotMeta meta, const std::function<void(const chunk_sink&)>& produce,
                       const std::function<result<>(std::string_view bytes)>& write);

class archive_reader {
 public:
  // Reads on from where the open file stands, as far as its meta. The file must outlive the reader.
  static result<std::unique_ptr<archive_reader>> open(int file);
  virtual ~archive_reader() = default;

  [[nodiscard]] virtual const pb::SnapshotMeta& meta() const = 0;
  // Empty after the last chunk. Only then have the checksums been found right.
  virtual result<std::string> next_chunk() = 0;
};

tl::unexpected<error> damaged(std::string_view how);

}  // namespace troupe::backup
