#include "drivers/files/durable.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <cstdio>

#include "drivers/base/system_error.hpp"
#include "drivers/files/folder.hpp"

namespace troupe::drivers {
namespace {

result<> sync(const std::filesystem::path& path) {
  const descriptor opened(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!opened || fsync(opened.get()) < 0) return cannot("sync", path.string());
  return {};
}

}  // namespace

result<> store_durably(const std::filesystem::path& file, std::string_view bytes, mode_t mode) {
  const auto home = file.parent_path();
  const auto draft = std::filesystem::path(file) += ".draft";
  return folder::open(home.parent_path())
      .and_then([&](const auto& above) { return above.make(home.filename(), S_IRWXU); })
      .and_then([&](const auto& own) { return own.replace(draft.filename(), bytes, mode); })
      .and_then([&] { return sync(draft); })
      .and_then([&]() -> result<> {
        if (std::rename(draft.c_str(), file.c_str()) < 0) return cannot("write", file.string());
        return sync(home);
      })
      .and_then([&] { return sync(home.parent_path()); });
}

}  // namespace troupe::drivers
