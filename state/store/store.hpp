#pragma once

#include <filesystem>
#include <memory>

#include "state/base/result.hpp"
#include "state/store/snapshot.hpp"

namespace troupe::state {

// A server's LMDB file. Only the journal writes to it.
class store {
 public:
  struct options {
    std::filesystem::path folder;
    bool sync = true;  // Off only in simulations, which model crashes themselves.
  };

  // Refuses a folder that another process has open, or that a newer format version wrote.
  static result<std::unique_ptr<store>> open(const options& chosen);
  ~store();

  // From any thread. Never hold one across a wait: it pins old pages.
  snapshot read() const;

  struct tables;
  tables& internals() { return *tables_; }

 private:
  explicit store(std::unique_ptr<tables> opened);
  std::unique_ptr<tables> tables_;
};

}  // namespace troupe::state
