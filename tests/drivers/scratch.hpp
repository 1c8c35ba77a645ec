// Helpers for tests that use real folders and processes.
#pragma once

#include <sys/mount.h>
#include <sys/stat.h>
#include <boost/test/unit_test.hpp>
#include <filesystem>
#include <fstream>
#include <functional>
#include <future>
#include <string>
#include <thread>

#include "drivers/base/kernel_text.hpp"
#include "state/base/entropy.hpp"
#include "state/base/result.hpp"

namespace troupe::testing {

namespace fs = std::filesystem;

struct scratch {
  fs::path path = fs::canonical(fs::temp_directory_path()) / ("troupe-" + system_entropy().uuid());

  scratch() {
    fs::create_directory(path);
    chmod(path.c_str(), 0777);
  }
  scratch(const scratch&) = delete;
  scratch& operator=(const scratch&) = delete;
  ~scratch() {
    const auto mounts = drivers::read_text("/proc/self/mounts");
    for (const auto word : drivers::split(mounts)) {
      if (word.starts_with(path.native())) umount2(std::string(word).c_str(), MNT_DETACH);
    }
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  void write(const fs::path& name, const std::string& text = "") const {
    fs::create_directories((path / name).parent_path());
    std::ofstream(path / name) << text;
  }
  std::string read(const fs::path& name) const { return drivers::read_text(path / name); }
  bool has(const fs::path& name) const { return fs::exists(fs::symlink_status(path / name)); }
};

inline bool eventually(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

// Makes an asynchronous call, and waits for its answer.
template <class T>
result<T> answer_of(const std::function<void(std::function<void(result<T>)>)>& call) {
  const auto promise = std::make_shared<std::promise<result<T>>>();
  auto future = promise->get_future();
  call([promise](result<T> outcome) { promise->set_value(std::move(outcome)); });
  if (future.wait_for(std::chrono::seconds(30)) != std::future_status::ready) {
    throw std::runtime_error("the call was never answered");
  }
  return future.get();
}

template <class T>
T must(result<T> outcome) {
  if (!outcome) throw std::runtime_error(outcome.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*outcome);
}

template <class T>
bool fails_with(fault kind, const result<T>& outcome) {
  return !outcome && outcome.error().kind == kind;
}

inline bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// The live processes whose environment or command line, as `file` says, holds the text.
inline std::vector<pid_t> processes_with(const std::string& text, const char* file = "environ") {
  std::vector<pid_t> found;
  for (const auto& process : fs::directory_iterator("/proc")) {
    const auto pid = drivers::leading_number(process.path().filename().native());
    if (pid > 0 && mentions(drivers::read_text(process.path() / file), text)) {
      found.push_back(static_cast<pid_t>(pid));
    }
  }
  return found;
}

inline boost::test_tools::assertion_result as_root(boost::unit_test::test_unit_id /*unit*/) {
  boost::test_tools::assertion_result is_root(geteuid() == 0);
  is_root.message() << "it needs root";
  return is_root;
}

}  // namespace troupe::testing
