#include <unistd.h>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "apps/agent/agent.hpp"
#include "apps/cli/cli.hpp"

int main(int count, char** words) {
  troupe::cli::terminal user(
      std::cin, std::cout, std::cerr,
      {.out = ::isatty(STDOUT_FILENO) == 1, .err = ::isatty(STDERR_FILENO) == 1});
  const int code =
      troupe::cli::run({words + 1, words + count}, user,
                       {.agent = troupe::agent::run, .simulate = troupe::agent::simulate});
  std::cout.flush();
  std::fflush(nullptr);
  // A thread that waits on the network is never joined, and would outlive the statics that it uses.
  std::quick_exit(code);
}
