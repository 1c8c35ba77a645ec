#include <unistd.h>
#include <iostream>

#include "apps/agent/agent.hpp"
#include "apps/cli/cli.hpp"

int main(int count, char** words) {
  troupe::cli::terminal user(
      std::cin, std::cout, std::cerr,
      {.out = ::isatty(STDOUT_FILENO) == 1, .err = ::isatty(STDERR_FILENO) == 1});
  return troupe::cli::run({words + 1, words + count}, user,
                          {.agent = troupe::agent::run, .simulate = troupe::agent::simulate});
}
