#include "drivers/process/attached_command.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "drivers/base/system_error.hpp"
#include "drivers/process/processes.hpp"

namespace troupe::drivers {
namespace {

constexpr std::size_t piece_bytes = 65536;
// All that two pipes can hold. More than this comes from a process that the command left behind.
constexpr std::size_t max_late_bytes = std::size_t{2} << 20U;

// Standard input, output and error. With a terminal, the agent has no third.
struct streams {
  std::array<descriptor, 3> ours;
  std::array<descriptor, 3> theirs;
};

descriptor copy_of(const descriptor& opened) {
  return descriptor(fcntl(opened.get(), F_DUPFD_CLOEXEC, 0));
}

result<streams> open_pipes() {
  streams made;
  for (std::size_t index = 0; index < made.ours.size(); ++index) {
    auto ends = make_pipe();
    if (!ends) return fail(ends);
    if (index == STDIN_FILENO) std::swap(ends->reading, ends->writing);
    made.ours.at(index) = std::move(ends->reading);
    made.theirs.at(index) = std::move(ends->writing);
    fcntl(made.ours.at(index).get(), F_SETFL, O_NONBLOCK);
  }
  return made;
}

result<streams> open_terminal(const std::string& multiplexer) {
  constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  const descriptor master(open(multiplexer.c_str(), flags | O_NONBLOCK));
  if (!master || unlockpt(master.get()) != 0) return cannot("open", "terminal");
  const descriptor slave(ioctl(master.get(), TIOCGPTPEER, flags));
  if (!slave) return cannot("open", "terminal");
  const winsize usual{.ws_row = 24, .ws_col = 80};
  ioctl(master.get(), TIOCSWINSZ, &usual);
  return streams{.ours = {copy_of(master), copy_of(master), descriptor()},
                 .theirs = {copy_of(slave), copy_of(slave), copy_of(slave)}};
}

// Carries a command's input and output. Its state is touched only on the watcher's thread.
class conveyor : public std::enable_shared_from_this<conveyor> {
 public:
  conveyor(command asked, streams ends, descriptor process, std::shared_ptr<watcher> events)
      : asked_(std::move(asked)),
        process_(std::move(process)),
        events_(std::move(events)),
        input_(std::move(ends.ours[0])),
        outputs_{{{.source = std::move(ends.ours[1])}, {.source = std::move(ends.ours[2])}}} {
    if (!asked_.terminal) input_reader_ = std::move(ends.theirs[0]);
  }

  // Until this, the command's callbacks are not called.
  void begin() {
    begun_ = true;
    pull();
  }

  void await_exit() { events_->watch(process_.get(), deadline::max(), then(&conveyor::exited)); }
  void kill() const { send_signal(process_, SIGKILL); }

  void write(std::string input, std::function<void()> written) {
    post([this, input = std::move(input), written = std::move(written)]() mutable {
      unwritten_ += input;
      written_ = std::move(written);
      push();
    });
  }

  void close_input() {
    post([this] {
      constexpr char end_of_file = 4;
      if (asked_.terminal) unwritten_ += end_of_file;
      input_ends_ = !asked_.terminal;
      push();
    });
  }

  void resize(int rows, int columns) const {
    const winsize size{.ws_row = static_cast<unsigned short>(rows),
                       .ws_col = static_cast<unsigned short>(columns)};
    if (asked_.terminal) ioctl(input_.get(), TIOCSWINSZ, &size);
  }

 private:
  struct output {
    descriptor source;
    bool watched = false;
    bool ended = !source;
  };

  std::function<void(bool)> then(std::function<void(conveyor&)> work) {
    return [self = shared_from_this(), work = std::move(work)](bool) { work(*self); };
  }

  void post(std::function<void()> work) {
    events_->watch(-1, deadline_in({}), then([work = std::move(work)](conveyor&) { work(); }));
  }

  void exited() {
    siginfo_t status{};
    waitid(P_PIDFD, process_.get(), &status, WEXITED | WNOHANG);
    exit_code_ = status.si_status + (status.si_code == CLD_EXITED ? 0 : 128);
    input_reader_ = {};
    push();
    pull();
  }

  void push() {
    while (!unwritten_.empty() && !exit_code_) {
      const auto size = ::write(input_.get(), unwritten_.data(), unwritten_.size());
      if (size < 0 && errno != EAGAIN) break;
      if (size >= 0) {
        unwritten_.erase(0, static_cast<std::size_t>(size));
        continue;
      }
      if (std::exchange(input_watched_, true)) return;
      events_->watch_sink(input_.get(), then([](conveyor& self) {
                            self.input_watched_ = false;
                            self.push();
                          }));
      return;
    }
    unwritten_.clear();
    if (input_ends_ && !input_watched_) input_ = {};
    if (const auto written = std::exchange(written_, nullptr)) written();
  }

  void pull() {
    if (!begun_ || handed_over_ || !asked_.ended) return;
    // In turns, so that neither stream starves the other.
    for (std::size_t tried = 0; tried < outputs_.size(); ++tried) {
      turn_ = 1 - turn_;
      if (hand_over(outputs_.at(turn_))) return;
    }
    if (!exit_code_) return;
    asked_.output = nullptr;
    std::exchange(asked_.ended, nullptr)(*exit_code_);
  }

  // False if the stream has nothing for now.
  bool hand_over(output& stream) {
    if (stream.ended || late_bytes_ > max_late_bytes) return false;
    std::string piece(piece_bytes, '\0');
    const auto size = read(stream.source.get(), piece.data(), piece.size());
    if (size <= 0) {
      stream.ended = size == 0 || errno != EAGAIN || exit_code_;
      if (stream.ended || std::exchange(stream.watched, true)) return false;
      events_->watch(stream.source.get(), deadline::max(), then([&stream](conveyor& self) {
                       stream.watched = false;
                       self.pull();
                     }));
      return false;
    }
    piece.resize(static_cast<std::size_t>(size));
    if (exit_code_) late_bytes_ += piece.size();
    handed_over_ = true;
    asked_.output(turn_ == 0 ? output_stream::out : output_stream::error, std::move(piece),
                  [self = shared_from_this()] {
                    self->post([&conveying = *self] {
                      conveying.handed_over_ = false;
                      conveying.pull();
                    });
                  });
    return true;
  }

  command asked_;
  const descriptor process_;
  const std::shared_ptr<watcher> events_;
  std::optional<int> exit_code_;
  bool begun_ = false;

  descriptor input_;
  descriptor input_reader_;  // Kept open, so that writing never raises SIGPIPE.
  std::string unwritten_;
  std::function<void()> written_;
  bool input_watched_ = false;
  bool input_ends_ = false;

  std::array<output, 2> outputs_;
  std::size_t turn_ = 1;
  bool handed_over_ = false;
  std::size_t late_bytes_ = 0;
};

class handle final : public running_command {
 public:
  handle(std::shared_ptr<conveyor> conveying, descriptor lifeline)
      : conveying_(std::move(conveying)), lifeline_(std::move(lifeline)) {}

  void write(std::string input, std::function<void()> written) override {
    conveying_->write(std::move(input), std::move(written));
  }
  void close_input() override { conveying_->close_input(); }
  void resize(int rows, int columns) override { conveying_->resize(rows, columns); }

 private:
  std::shared_ptr<conveyor> conveying_;
  descriptor lifeline_;
};

// One from the task's own /dev, if it has that, so that the terminal has a name there.
std::string multiplexer_for(const command_place& place) {
  if ((place.orders.wanted.namespaces & CLONE_NEWNS) == 0) return "/dev/ptmx";
  return fmt::format("/proc/{}/root/dev/pts/ptmx", place.shim_pid);
}

}  // namespace

void attach_command(command_place place, const launch& given, command asked,
                    const std::shared_ptr<watcher>& events, deadline limit,
                    const callback<std::shared_ptr<running_command>>& done) {
  if (asked.terminal) place.orders.steps.push_back({.kind = shim::action::take_terminal});
  const auto input = prepare_input(place.orders, given);
  if (!input) return done(fail(input));
  auto ends = asked.terminal ? open_terminal(multiplexer_for(place)) : open_pipes();
  if (!ends) return done(fail(ends));
  auto news = make_pipe();
  auto lifeline = make_pipe();
  if (!news || !lifeline) return done(fail(news ? lifeline : news));
  const auto& theirs = ends->theirs;
  const auto pid = spawn_shim(place.shim_program,
                              {.arguments = {place.title, "command"},
                               .passed = {input->launch_file.get(), place.shim_process,
                                          news->writing.get(), lifeline->reading.get()},
                               .streams = {{theirs[0].get(), theirs[1].get(), theirs[2].get()}}});
  if (!pid) return done(fail(pid));
  auto process = open_process(*pid);
  if (!process) return done(cannot("watch", "command"));

  const auto conveying =
      std::make_shared<conveyor>(std::move(asked), std::move(*ends), std::move(process), events);
  conveying->await_exit();
  const auto started = std::make_shared<descriptor>(std::move(news->reading));
  events->watch(
      started->get(), limit,
      [conveying, started, done, orders = std::move(place.orders),
       held = std::make_shared<handle>(conveying, std::move(lifeline->writing))](bool in_time) {
        if (!in_time) {
          conveying->kill();
          done(fail(fault::unavailable, "the command did not start in time"));
        } else if (const auto failure = read_failure(*started, orders)) {
          done(tl::unexpected(*failure));
        } else {
          done(held);
          conveying->begin();
        }
      });
}

}  // namespace troupe::drivers
