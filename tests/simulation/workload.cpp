#include "tests/simulation/workload.hpp"

#include <fmt/format.h>
#include <vector>

namespace troupe::simulation {
namespace {

class author {
 public:
  explicit author(entropy& random) : random_(random) {}

  std::string job(const std::string& name) {
    const auto type = name == "web" || name == "api" ? "service"
                      : name == "agent"              ? "system"
                      : name == "sweep"              ? "sysbatch"
                                                     : "batch";
    std::string text = fmt::format("job \"{}\" {{\ntype = \"{}\"\n", name, type);
    text += fmt::format("priority = {}\n", one_of({"20", "50", "50", "80"}));
    if (name == "tick") {
      text += fmt::format("periodic {{\ncron = \"*/7 * * * * * *\"\nprohibit_overlap = {}\n}}\n",
                          flag());
    }
    if (name == "work") text += "parameterized {}\n";
    text += maybe(6, "constraint {\nattribute = \"${node.class}\"\nvalue = \"blue\"\n}\n");
    text += group("app", type);
    if (below(5) == 0) text += group("side", type);
    return text + "}\n";
  }

 private:
  int below(int limit) { return static_cast<int>(random_.next() % limit); }
  bool flag() { return below(2) == 0; }
  std::string maybe(int odds, const char* text) { return below(odds) == 0 ? text : ""; }
  const char* one_of(std::initializer_list<const char*> choices) {
    return choices.begin()[below(static_cast<int>(choices.size()))];
  }

  // Each choice is a statement of its own, as C++ leaves the order of arguments open.
  std::string rollout() {
    std::string text = "update {\nmin_healthy_time = \"1s\"\nhealthy_deadline = \"6s\"\n";
    text += "progress_deadline = \"12s\"\n";
    text += fmt::format("max_parallel = {}\n", below(4));
    text += fmt::format("auto_revert = {}\n", flag());
    if (below(3) == 0) text += fmt::format("canary = {}\n", 1 + below(3));
    if (text.find("canary") != std::string::npos) text += maybe(2, "auto_promote = true\n");
    text += "}\nmigrate {\nmin_healthy_time = \"1s\"\nhealthy_deadline = \"6s\"\n";
    return text + fmt::format("max_parallel = {}\n}}\n", 1 + below(2));
  }

  std::string counted(std::string_view type) {
    std::string text = fmt::format("count = {}\n", 1 + below(type == "service" ? 5 : 3));
    text += "reschedule {\ndelay = \"5s\"\ndelay_function = \"constant\"\n";
    text += one_of({"unlimited = true\nattempts = 0\n}\n",
                    "unlimited = false\nattempts = 1\ninterval = \"1h\"\n}\n"});
    text += maybe(4, "ephemeral_disk {\nsticky = true\nmigrate = true\n}\n");
    text += maybe(8, "constraint {\ndistinct_hosts = true\n}\n");
    text += maybe(5,
                  "spread {\nattribute = \"${node.datacenter}\"\n"
                  "target \"dc1\" {\npercent = 100\n}\ntarget \"dc2\" {\npercent = 0\n}\n}\n");
    return type == "service" ? text + rollout() : text;
  }

  std::string group(const char* name, std::string_view type) {
    std::string text = fmt::format("group \"{}\" {{\n", name);
    if (type == "service" || type == "batch") text += counted(type);
    if (type == "system") text += maybe(2, "update {\nmax_parallel = 1\nstagger = \"1s\"\n}\n");
    text += one_of({"", "", "", "", "max_client_disconnect = \"10s\"\n",
                    "disconnect {\nlost_after = \"10s\"\nreconcile = \"keep_replacement\"\n}\n",
                    "disconnect {\nlost_after = \"10s\"\nreplace = false\n}\n"});
    text += one_of({"", "", "", "network {\nport \"http\" {}\n}\n",
                    "network {\nport \"http\" {\nstatic = 80\n}\n}\n"});
    text += "task \"main\" {\ndriver = \"raw_exec\"\nconfig {\ncommand = \"/bin/true\"\n}\n";
    text += fmt::format("env {{\nRELEASE = {}\n}}\n", below(3));
    return text +
           fmt::format("resources {{\nmemory = {}\n}}\n}}\n}}\n", one_of({"100", "300", "700"}));
  }

  entropy& random_;
};

}  // namespace

const std::vector<std::string>& job_names() {
  static const std::vector<std::string> names{"web",   "web",    "web",  "api", "agent",
                                              "sweep", "report", "tick", "work"};
  return names;
}

std::string random_job(const std::string& name, entropy& random) {
  return author(random).job(name);
}

}  // namespace troupe::simulation
