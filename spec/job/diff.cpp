#include "spec/job/diff.hpp"

#include <google/protobuf/struct.pb.h>
#include <algorithm>
#include <map>

#include "spec/job/impact.hpp"
#include "spec/schema/fields.hpp"
#include "state/json/codec.hpp"

namespace troupe::spec {
namespace {

using google::protobuf::RepeatedPtrField;

// The two sides of something, by its name. Either may be missing.
template <class Side>
using pairing = std::map<std::string, std::pair<Side, Side>>;

struct sides {
  const Message* before = nullptr;
  const Message* after = nullptr;

  // Calls `visit(message, pick)` for each side that exists; `pick` selects that side of a pair.
  template <class Visit>
  void each(const Visit& visit) const {
    if (before != nullptr) visit(*before, [](auto& pair) -> auto& { return pair.first; });
    if (after != nullptr) visit(*after, [](auto& pair) -> auto& { return pair.second; });
  }
};

const char* change_type(bool was_there, bool is_there, bool differs) {
  if (was_there != is_there) return is_there ? "Added" : "Deleted";
  return differs ? "Edited" : "None";
}

template <class List>
bool any_change(const List& diffs) {
  return std::ranges::any_of(diffs, [](const auto& each) { return each.type() != "None"; });
}

void add_field(const std::string& name, const std::string& before, const std::string& after,
               RepeatedPtrField<pb::FieldDiff>& into) {
  pb::FieldDiff& added = *into.Add();
  added.set_type(change_type(!before.empty(), !after.empty(), before != after));
  added.set_name(name);
  added.set_old_value(before);
  added.set_new_value(after);
}

std::vector<const Message*> elements(const Message& owner, const FieldDescriptor& described) {
  const auto& reflection = *owner.GetReflection();
  std::vector<const Message*> found;
  if (!described.is_repeated()) {
    if (reflection.HasField(owner, &described))
      found.push_back(&reflection.GetMessage(owner, &described));
    return found;
  }
  for (int i = 0; i < reflection.FieldSize(owner, &described); ++i) {
    found.push_back(&reflection.GetRepeatedMessage(owner, &described, i));
  }
  return found;
}

// Gives each leaf a name such as "args[0]" or "labels[0][team]".
void flatten(const std::string& name, const google::protobuf::Value& given,
             std::map<std::string, std::string>& leaves) {
  for (const auto& [key, element] : given.struct_value().fields()) {
    flatten(fmt::format("{}[{}]", name, key), element, leaves);
  }
  int index = 0;
  for (const auto& item : given.list_value().values())
    flatten(fmt::format("{}[{}]", name, index++), item, leaves);
  if (given.has_string_value()) leaves[name] = given.string_value();
  if (given.has_number_value()) leaves[name] = fmt::to_string(given.number_value());
  if (given.has_bool_value()) leaves[name] = fmt::to_string(given.bool_value());
}

// What a message shows as fields. An empty text is an absent one.
std::map<std::string, std::string> leaves_of(const Message& message) {
  std::map<std::string, std::string> leaves;
  if (const auto* free_form =
          google::protobuf::DynamicCastToGenerated<google::protobuf::Struct>(&message)) {
    for (const auto& [key, element] : free_form->fields()) flatten(key, element, leaves);
    return leaves;
  }
  for (const field& each : schema_of(*message.GetDescriptor()).fields) {
    const FieldDescriptor& described = *each.descriptor;
    if (each.impact == pb::IMPACT_INERT) continue;
    if (each.shape == field_shape::text_map) {
      const Descriptor& type = *described.message_type();
      for (const Message* entry : elements(message, described)) {
        leaves[fmt::format("{}[{}]", json::name_of(described),
                           scalar_text(*entry, *type.map_key()))] =
            scalar_text(*entry, *type.map_value());
      }
    } else if (each.shape == field_shape::scalar && !described.is_repeated() &&
               (!described.has_presence() ||
                message.GetReflection()->HasField(message, &described))) {
      leaves[json::name_of(described)] = scalar_text(message, described);
    }
  }
  return leaves;
}

// A list of strings, compared as a set.
void compare_list(const sides& owners, const FieldDescriptor& described,
                  RepeatedPtrField<pb::ObjectDiff>& into) {
  pairing<std::string> items;
  std::pair<bool, bool> present;
  owners.each([&](const Message& owner, const auto& pick) {
    for (int i = 0; i < owner.GetReflection()->FieldSize(owner, &described); ++i) {
      const std::string text = scalar_text(owner, described, i);
      pick(items[text]) = text;
      pick(present) = true;
    }
  });
  pb::ObjectDiff list;
  list.set_name(json::name_of(described));
  for (const auto& [text, pair] : items)
    add_field(list.name(), pair.first, pair.second, *list.mutable_fields());
  list.set_type(change_type(present.first, present.second, true));
  if (any_change(list.fields())) *into.Add() = std::move(list);
}

// Elements of a list pair up by label, and those with none by being equal.
pairing<const Message*> pair_up(const sides& owners, const FieldDescriptor& described) {
  const FieldDescriptor* label = schema_of(*described.message_type()).label;
  if (described.is_map()) label = described.message_type()->map_key();
  const bool only_one =
      !described.is_repeated() || described.message_type() == pb::Network::descriptor();
  pairing<const Message*> pairs;
  owners.each([&](const Message& owner, const auto& pick) {
    for (const Message* element : elements(owner, described)) {
      if (only_one) {
        pick(pairs[""]) = element;
      } else {
        pick(pairs[label != nullptr ? scalar_text(*element, *label) : json::encode(*element)]) =
            element;
      }
    }
  });
  return pairs;
}

std::string object_name(const field& each) {
  if (each.descriptor->message_type() == pb::Port::descriptor()) {
    return each.settable ? "Dynamic Port" : "Static Port";
  }
  return each.descriptor->is_repeated() ? each.descriptor->message_type()->name()
                                        : json::name_of(*each.descriptor);
}

// Fills type, fields and objects. Unchanged fields are context, which only objects show.
template <class Diff>
void compare(const sides& both, Diff& into) {
  constexpr bool is_object = std::is_same_v<Diff, pb::ObjectDiff>;
  const Descriptor& type = *(both.after != nullptr ? both.after : both.before)->GetDescriptor();
  pairing<std::string> leaves;
  both.each([&](const Message& message, const auto& pick) {
    for (auto& [name, text] : leaves_of(message)) pick(leaves[name]) = std::move(text);
  });
  if (!is_object) leaves.erase(json::name_of(*schema_of(type).label));
  for (const auto& [name, pair] : leaves) {
    if (is_object || pair.first != pair.second)
      add_field(name, pair.first, pair.second, *into.mutable_fields());
  }

  for (const field& each : schema_of(type).fields) {
    const Descriptor* held = each.descriptor->message_type();
    if (each.impact == pb::IMPACT_INERT || each.shape == field_shape::text_map ||
        &type == google::protobuf::Struct::descriptor() || held == pb::TaskGroup::descriptor() ||
        held == pb::Task::descriptor()) {
      continue;
    }
    if (held == nullptr) {
      if (each.descriptor->is_repeated())
        compare_list(both, *each.descriptor, *into.mutable_objects());
      continue;
    }
    for (const auto& [key, pair] : pair_up(both, *each.descriptor)) {
      pb::ObjectDiff object;
      object.set_name(object_name(each));
      compare({pair.first, pair.second}, object);
      if (object.type() != "None") *into.add_objects() = std::move(object);
    }
  }
  into.set_type(change_type(both.before != nullptr, both.after != nullptr,
                            any_change(into.fields()) || !into.objects().empty()));
}

template <class Named>
pairing<const Named*> by_name(const RepeatedPtrField<Named>& before,
                              const RepeatedPtrField<Named>& after) {
  pairing<const Named*> pairs;
  for (const Named& each : before) pairs[each.name()].first = &each;
  for (const Named& each : after) pairs[each.name()].second = &each;
  return pairs;
}

template <class Block>
const Block& or_empty(const Block* block) {
  return block != nullptr ? *block : Block::default_instance();
}

void compare_tasks(const pb::Task* before, const pb::Task* after, pb::TaskDiff& into) {
  compare({before, after}, into);
  if (before == nullptr || after == nullptr) {
    into.add_annotations(after != nullptr ? "forces create" : "forces destroy");
  } else if (into.type() != "None") {
    into.add_annotations(is_destructive(*before, *after) ? "forces create/destroy update"
                                                         : "forces in-place update");
  }
}

void compare_groups(const pb::TaskGroup* before, const pb::TaskGroup* after,
                    pb::TaskGroupDiff& into) {
  compare({before, after}, into);
  for (pb::FieldDiff& each : *into.mutable_fields()) {
    if (each.name() != "Count" || or_empty(after).count() == or_empty(before).count()) continue;
    each.add_annotations(or_empty(after).count() > or_empty(before).count() ? "forces create"
                                                                            : "forces destroy");
  }
  for (const auto& [name, pair] : by_name(or_empty(before).tasks(), or_empty(after).tasks())) {
    pb::TaskDiff& task = *into.add_tasks();
    task.set_name(name);
    compare_tasks(pair.first, pair.second, task);
  }
  if (into.type() == "None" && any_change(into.tasks())) into.set_type("Edited");
}

}  // namespace

pb::JobDiff diff(const pb::Job* before, const pb::Job& after) {
  pb::JobDiff whole;
  whole.set_id(after.id());
  compare({before, &after}, whole);
  for (const auto& [name, pair] : by_name(or_empty(before).task_groups(), after.task_groups())) {
    pb::TaskGroupDiff& group = *whole.add_task_groups();
    group.set_name(name);
    compare_groups(pair.first, pair.second, group);
  }
  if (whole.type() == "None" && any_change(whole.task_groups())) whole.set_type("Edited");
  return whole;
}

}  // namespace troupe::spec
