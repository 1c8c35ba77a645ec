#include "apps/cli/templates.hpp"

#include <set>

#include "apps/cli/failure.hpp"
#include "net/api.pb.h"
#include "spec/template/formats.hpp"
#include "spec/template/functions/function.hpp"
#include "state/json/codec.hpp"
#include "state/schema/options.pb.h"

namespace troupe::cli {
namespace {

using google::protobuf::FieldDescriptor;
using templating::value;

// Nomad's templates see Go's types, which JSON hides. The schema tells them by a field's name.
class go_types {
 public:
  go_types() {
    for (const auto* file : {pb::Job::descriptor()->file(), pb::Node::descriptor()->file(),
                             pb::Allocation::descriptor()->file()}) {
      for (int i = 0; i < file->message_type_count(); ++i) learn(*file->message_type(i));
    }
  }

  value restore(std::string_view name, const value& given) const {
    if (given.is(value::kind::list)) {
      value::list items = given.items();
      for (value& item : items) item = restore("", item);
      return items;
    }
    if (given.is(value::kind::map)) {
      value::map entries = given.entries();
      for (auto& [key, item] : entries) item = restore(key, item);
      return entries;
    }
    if (given.is_none() && maps_.contains(name)) return value::map();
    if (given.is_none()) return lists_.contains(name) ? value::list() : value::null();
    if (given.is(value::kind::integer) && durations_.contains(name)) {
      return templating::duration_value(given.integer());
    }
    if (!given.is(value::kind::string) || !times_.contains(name)) return given;
    const value time = templating::time_value(given.string());
    return time.is_none() ? given : time;
  }

 private:
  void learn(const google::protobuf::Descriptor& type) {
    for (int i = 0; i < type.nested_type_count(); ++i) learn(*type.nested_type(i));
    for (int i = 0; i < type.field_count(); ++i) {
      const FieldDescriptor& field = *type.field(i);
      if (type.options().map_entry() || field.options().GetExtension(pb::internal)) continue;
      const std::string& name = json::name_of(field);
      if (field.is_repeated()) (field.is_map() ? maps_ : lists_).insert(name);
      if (field.options().GetExtension(pb::duration)) durations_.insert(name);
      if (field.options().GetExtension(pb::rfc3339)) times_.insert(name);
    }
  }

  std::set<std::string, std::less<>> maps_, lists_, durations_, times_;
};

}  // namespace

std::string through_template(std::string_view source, std::string_view json) {
  const auto parsed =
      must(templating::parse(source, {.name = "-t", .functions = templating::dialect::command}));
  const value reply = templating::from_json(json, templating::json_as::structs);
  templating::surroundings nothing;
  return must(templating::render(*parsed, go_types().restore("", reply), nothing));
}

}  // namespace troupe::cli
