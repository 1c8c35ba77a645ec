#include "drivers/process/run_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <climits>

#include "drivers/base/system_error.hpp"
#include "drivers/process/launch_file.hpp"
#include "state/base/entropy.hpp"

namespace troupe::drivers {

std::string run_file::name_for(const run_id& run) {
  return fmt::format("{}.{}", run.allocation, run.task);
}

result<descriptor> run_file::create(const folder& runs, const run_id& run,
                                    std::string_view cgroup) {
  const auto name = name_for(run);
  if (const auto removed = runs.remove(name); !removed) return fail(removed);
  auto file = runs.open_file(name, O_RDWR | O_CREAT | O_EXCL);
  if (!file) return file;
  // The mark is never 0, never "unlimited", and too large to be a limit that anyone chose.
  const shim::run_record record{.run = run.number,
                                .mark = (system_entropy().next() >> 2U) | (1ULL << 61U)};
  if (flock(file->get(), LOCK_EX | LOCK_NB) != 0) return cannot("lock", name);
  std::string bytes(static_cast<const char*>(static_cast<const void*>(&record)), sizeof record);
  if (const auto written = write_all(*file, bytes.append(cgroup)); !written) return fail(written);
  return file;
}

result<std::optional<run_file>> run_file::open(const folder& runs, const run_id& run) {
  auto file = runs.open_file(name_for(run), O_RDWR);
  if (!file) {
    // A name that is too long was never a file's.
    const auto kind = file.error().kind;
    if (kind == fault::not_found || kind == fault::invalid) return std::nullopt;
    return fail(file);
  }
  run_file opened(std::move(*file));
  const auto size = pread(opened.file_.get(), &opened.record_, sizeof opened.record_, 0);
  if (size < 0) return cannot("read", name_for(run));
  if (opened.record_.format > shim::record_format) {
    return fail(fault::internal, "the task was started by a newer Troupe, with record format {}",
                opened.record_.format);
  }
  if (size != sizeof opened.record_ || opened.record_.run < run.number) return std::nullopt;
  if (opened.record_.run > run.number) {
    return fail(fault::conflict, "task \"{}\" has been started again since", run.task);
  }
  return opened;
}

bool run_file::refresh() {
  const bool held = flock(file_.get(), LOCK_SH | LOCK_NB) != 0;
  if (shim::run_record read; pread(file_.get(), &read, sizeof read, 0) == sizeof read) {
    record_ = read;
  }
  return held;
}

std::string run_file::cgroup() const {
  std::array<char, PATH_MAX> name{};
  const auto size = pread(file_.get(), name.data(), name.size(), sizeof record_);
  return {name.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

void run_file::record_lost() {
  record_.reached = shim::stage::lost;
  record_.finished_at = to_nanos(std::chrono::system_clock::now());
  if (record_.started_at == 0) record_.started_at = record_.finished_at;
  // If this fails, the next reader comes to the same conclusion.
  std::ignore = pwrite(file_.get(), &record_, sizeof record_, 0);
}

run_state run_file::state() const {
  run_state found{.phase = run_phase::exited,
                  .started_at = from_nanos(record_.started_at),
                  .finished_at = from_nanos(record_.finished_at)};
  if (record_.reached == shim::stage::running) {
    found.phase = run_phase::running;
  } else if (record_.reached == shim::stage::refused) {
    found.phase = run_phase::refused;
    const auto cause = explain({.step = record_.failed_step, .number = record_.failure});
    found.message = cause.message;
    found.recoverable = cause.kind == fault::unavailable;
  } else if (record_.reached == shim::stage::lost) {
    found.exit_code = -1;
    found.message = "its shim was killed or the machine restarted, so its exit status is unknown";
  } else if (WIFSIGNALED(record_.wait_status)) {
    found.signal = WTERMSIG(record_.wait_status);
    found.exit_code = 128 + found.signal;
  } else {
    found.exit_code = WEXITSTATUS(record_.wait_status);
  }
  found.out_of_memory = record_.reached == shim::stage::exited && record_.failure == ENOMEM;
  if (found.out_of_memory) found.message = "OOM Killed";
  return found;
}

}  // namespace troupe::drivers
