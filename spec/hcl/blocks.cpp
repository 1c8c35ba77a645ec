#include "spec/hcl/blocks.hpp"

#include <array>
#include <cmath>

#include "spec/text/words.hpp"

namespace troupe::hcl {
namespace {

// What a block costs in time and memory, against a step.
constexpr std::size_t block_cost = 8 * step_cost;

struct dynamic_block {
  const expression* collection = nullptr;
  const expression* labels = nullptr;
  std::string_view iterator;
  const body* content = nullptr;
};

dynamic_block read_dynamic(const block& written) {
  if (written.labels.size() != 1) {
    reject(written.where,
           R"(dynamic takes one label, the type of block to make: dynamic "port" {{)");
  }
  dynamic_block parts{.iterator = written.labels.front()};
  for (const attribute& each : written.content.attributes) {
    if (each.name == "for_each") {
      parts.collection = &each.content;
    } else if (each.name == "labels") {
      parts.labels = &each.content;
    } else if (each.name != "iterator") {
      constexpr std::array<std::string_view, 3> known{"for_each", "labels", "iterator"};
      reject(each.where, "dynamic has no attribute {:?}{}", each.name,
             spec::suggestion(each.name, known));
    } else if (each.content.type == expression::kind::reference && each.content.operands.empty()) {
      parts.iterator = each.content.name;
    } else {
      reject(each.content.where, "expected a name, without quotes");
    }
  }
  const std::vector<block>& inner = written.content.blocks;
  if (parts.collection == nullptr || inner.size() != 1 || inner.front().type != "content") {
    reject(written.where, "dynamic needs for_each and exactly one content block");
  }
  parts.content = &inner.front().content;
  return parts;
}

void expand(const block& written, const scope* names, evaluator& values,
            const std::function<void(const block_instance&)>& visit) {
  const dynamic_block parts = read_dynamic(written);
  const value collection = values.evaluate(*parts.collection, names);
  if (!collection.is_object() && !collection.is_sequence()) {
    reject(parts.collection->where, "for_each takes a list, a set or a map");
  }
  collection.for_each([&](const value& key, const value& element) {
    values.charge(block_cost + key.size());
    const value iterator(value::object{{"key", key}, {"value", element}});
    const scope inner{parts.iterator, &iterator, names};
    std::vector<std::string> labels;
    if (parts.labels != nullptr) {
      const value given = values.evaluate(*parts.labels, &inner);
      values.charge(given.size());
      for (const value& label : given.items()) labels.push_back(label.to_text());
    }
    visit({written.labels.front(), written.where, labels, parts.content, &inner});
  });
}

// A long ID that a double would round is kept as text, which drivers take for a number too.
void store_number(const value& given, google::protobuf::Value& into) {
  const auto rounded = static_cast<double>(given.to_number());
  if (std::abs(rounded) >= 0x1p53 && value::numeral(fmt::to_string(rounded)) != given) {
    into.set_string_value(given.to_text());
  } else {
    into.set_number_value(rounded);
  }
}

void store_value(const value& given, google::protobuf::Value& into) {
  switch (given.type()) {
    case value::kind::null:
      into.set_null_value(google::protobuf::NULL_VALUE);
      break;
    case value::kind::boolean:
      into.set_bool_value(given.to_bool());
      break;
    case value::kind::numeric:
      store_number(given, into);
      break;
    case value::kind::string:
      into.set_string_value(given.to_text());
      break;
    case value::kind::object:
      store(given, *into.mutable_struct_value());
      break;
    case value::kind::list:
    case value::kind::set:
      auto& list = *into.mutable_list_value();
      for (const value& item : given.items()) store_value(item, *list.add_values());
  }
}

}  // namespace

void for_each_block(const body& content, const scope* names, evaluator& values,
                    const std::function<void(const block_instance&)>& visit) {
  for (const block& each : content.blocks) {
    values.problems().attempt(each.where, [&] {
      values.charge(block_cost + each.type.size());
      for (const std::string& label : each.labels) values.charge(step_cost + label.size());
      if (each.type == "dynamic") {
        expand(each, names, values, visit);
      } else {
        visit({each.type, each.where, each.labels, &each.content, names});
      }
    });
  }
}

value free_form(const body& content, const scope* names, evaluator& values) {
  value::object entries;
  for (const attribute& each : content.attributes) {
    values.problems().attempt(each.content.where, [&] {
      values.charge(each.name.size());
      const value found = values.evaluate(each.content, names);
      if (found.is_null()) return;
      value& entry = entries[each.name];
      if (entry.is_sequence() && found.is_sequence()) {  // Only HCL1 may set a name twice.
        value::list both = entry.items();
        both.insert(both.end(), found.items().begin(), found.items().end());
        values.charge(both.size() * step_cost);
        entry = value(std::move(both));
        return;
      }
      entry = each.content.type == expression::kind::object ? value(value::list{found}) : found;
    });
  }
  std::map<std::string_view, value::list> blocks;
  for_each_block(content, names, values, [&](const block_instance& each) {
    if (const auto attribute = entries.find(each.type); attribute != entries.end()) {
      const value& written = attribute->second;
      blocks[each.type] = written.is_object() ? value::list{written} : written.items();
      entries.erase(attribute);
    }
    value made = free_form(*each.content, each.names, values);
    for (auto label = each.labels.rbegin(); label != each.labels.rend(); ++label) {
      made = value(value::object{{*label, value(value::list{made})}});
    }
    blocks[each.type].push_back(std::move(made));
  });
  for (auto& [type, made] : blocks) entries.emplace(type, value(std::move(made)));
  return value(std::move(entries));
}

void store(const value& object, google::protobuf::Struct& into) {
  if (object.depth() > max_stored_nesting) {
    reject({}, "this is nested more than {} deep, where a block counts twice", max_stored_nesting);
  }
  for (const auto& [key, element] : object.entries()) {
    store_value(element, (*into.mutable_fields())[key]);
  }
}

}  // namespace troupe::hcl
