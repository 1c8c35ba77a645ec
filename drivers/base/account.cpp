#include "drivers/base/account.hpp"

#include <grp.h>
#include <pwd.h>

#include "drivers/base/system_error.hpp"
#include "spec/text/words.hpp"

namespace troupe::drivers {

result<account> find_account(const std::string& name) {
  std::vector<char> space(65536);
  passwd entry{};
  passwd* found = nullptr;
  const auto number = spec::parse_integer<uid_t>(name);
  const int failure = number ? getpwuid_r(*number, &entry, space.data(), space.size(), &found)
                             : getpwnam_r(name.c_str(), &entry, space.data(), space.size(), &found);
  if (failure != 0) return cannot("look up user", name, failure);
  if (found == nullptr) return fail(fault::invalid, "this node has no user \"{}\"", name);

  account known{
      .name = entry.pw_name, .home = entry.pw_dir, .user = entry.pw_uid, .group = entry.pw_gid};
  int count = 32;
  do {
    known.groups.resize(count);
  } while (getgrouplist(entry.pw_name, entry.pw_gid, known.groups.data(), &count) < 0);
  known.groups.resize(count);
  return known;
}

}  // namespace troupe::drivers
