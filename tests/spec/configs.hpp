#pragma once

#include <fstream>

#include "spec/config/load.hpp"
#include "tests/state/fixture.hpp"

namespace troupe::spec::testing {

inline const std::string a_server =
    "data_dir = \"/d\"\nserver {\nenabled = true\nbootstrap_expect = 1\n}\n";
inline const std::string a_client =
    "data_dir = \"/d\"\nclient {\nenabled = true\nservers = [\"localhost\"]\n}\n";

// An agent's config folder.
struct config_folder : state::testing::scratch_folder {
  config_folder() { std::filesystem::create_directories(folder); }

  void write(const char* name, std::string_view text) const {
    std::ofstream(folder / name) << text;
  }

  result<agent_settings> load(std::string_view text) const {
    write("agent.hcl", text);
    return load_agent_config(sources);
  }

  agent_sources sources{.paths = {folder}, .host_name = "box", .private_address = "10.0.0.5"};
};

}  // namespace troupe::spec::testing
