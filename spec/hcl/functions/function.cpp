#include "spec/hcl/functions/function.hpp"

#include "spec/text/words.hpp"

namespace troupe::hcl {

const function& find_function(std::string_view name) {
  static const std::map<std::string_view, const function*> all = [] {
    std::map<std::string_view, const function*> named;
    for (const auto family :
         {number_functions(), text_functions(), format_functions(), date_functions(),
          collection_functions(), encoding_functions(), yaml_functions(), crypto_functions(),
          file_functions(), network_functions()}) {
      for (const function& each : family) named.emplace(each.name, &each);
    }
    return named;
  }();
  if (const auto found = all.find(name); found != all.end()) return *found->second;
  std::vector<std::string_view> names{"try", "can", "convert"};
  for (const auto& entry : all) names.push_back(entry.first);
  reject({}, "there is no function {:?}{}", name, spec::suggestion(name, names));
}

value call(const function& called, arguments given, budget& work) {
  if (given.size() < called.least_arguments || given.size() > called.most_arguments) {
    const bool too_few = given.size() < called.least_arguments;
    const std::size_t wanted = too_few ? called.least_arguments : called.most_arguments;
    const std::string_view bound = too_few ? "at least " : "at most ";
    reject({}, "{}() takes {}{} argument{}, not {}", called.name,
           called.least_arguments == called.most_arguments ? "" : bound, wanted,
           wanted == 1 ? "" : "s", given.size());
  }
  try {
    return called.body != nullptr ? called.body(given) : called.metered_body(given, work);
  } catch (const problem& found) {
    throw problem({}, fmt::format("{}(): {}", called.name, found.what()), found.fatal);
  }
}

}  // namespace troupe::hcl
