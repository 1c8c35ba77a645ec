#include "state/store/store.hpp"

#include "state/store/layout.hpp"

namespace troupe::state {

result<std::unique_ptr<store>> store::open(const options& chosen) {
  auto file =
      lmdb::database::open({.folder = chosen.folder,
                            .tables = {layout::table_names.begin(), layout::table_names.end()},
                            .format = layout::format_version,
                            .sync = chosen.sync});
  if (!file) return fail(file);
  return std::unique_ptr<store>(
      new store(std::make_unique<tables>(std::move(*file), chosen.folder)));
}

store::store(std::unique_ptr<tables> opened) : tables_(std::move(opened)) {}

store::~store() = default;

snapshot store::read() const {
  return snapshot(std::make_unique<snapshot::transaction>(tables_->file->read()));
}

}  // namespace troupe::state
