#include <re2/re2.h>
#include <yaml.h>
#include <array>

#include "spec/hcl/functions/function.hpp"
#include "spec/template/formats.hpp"
#include "spec/template/print.hpp"
#include "spec/text/words.hpp"

namespace troupe::templating {
namespace {

using kind = value::kind;

bool would_be_misread(const std::string& text) {
  static const RE2 other(
      R"((?i)|~|null|true|false|yes|no|on|off|y|n|[-+]?\.inf|\.nan|\d{4}-\d\d?-\d\d?([t ]\d.*)?|)"
      R"([-+]?(0x[\da-f_]+|0[bo][\d_]+|(\.\d+|\d[\d_]*(:[0-5]?\d)*(\.[\d_]*)?)(e[-+]?\d+)?))");
  return RE2::FullMatch(text, other);
}

int add_node(yaml_document_t& document, const value& typed) {
  const descent inner;
  spend(8);
  const value given = untyped(typed, true);
  if (given.is(kind::list)) {
    const int list = yaml_document_add_sequence(&document, nullptr, YAML_BLOCK_SEQUENCE_STYLE);
    for (const value& item : given.items())
      yaml_document_append_sequence_item(&document, list, add_node(document, item));
    return list;
  }
  if (given.is(kind::map)) {
    const int map = yaml_document_add_mapping(&document, nullptr, YAML_BLOCK_MAPPING_STYLE);
    for (const auto& [key, item] : given.entries()) {
      const int key_node = add_node(document, key);
      yaml_document_append_mapping_pair(&document, map, key_node, add_node(document, item));
    }
    return map;
  }
  const std::string text = given.is_none() ? "null" : sprint(given);
  auto style = YAML_PLAIN_SCALAR_STYLE;
  if (given.is(kind::string) && given.named_type() != &json_number) {
    if (would_be_misread(text)) style = YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    if (text.find('\n') != text.npos) style = YAML_LITERAL_SCALAR_STYLE;
  }
  const int scalar = yaml_document_add_scalar(&document, nullptr,
                                              reinterpret_cast<const yaml_char_t*>(text.data()),
                                              static_cast<int>(text.size()), style);
  if (scalar == 0) reject("YAML holds only UTF-8 text");
  return scalar;
}

value from_hcl(const hcl::value& given) {
  if (given.is_null()) return {};
  if (given.is_string()) return given.to_text();
  if (given.type() == hcl::value::kind::boolean) return given.to_bool();
  if (given.type() == hcl::value::kind::numeric) {
    const auto whole = spec::parse_integer<std::int64_t>(given.to_text());
    return whole ? value(*whole) : value(static_cast<double>(given.to_number()));
  }
  if (given.is_object()) {
    value::map entries;
    for (const auto& [key, item] : given.entries()) entries[key] = from_hcl(item);
    return entries;
  }
  value::list items;
  for (const hcl::value& item : given.items()) items.push_back(from_hcl(item));
  return items;
}

}  // namespace

value from_yaml(std::string_view text) {
  spend(text.size(), 8);
  try {
    hcl::budget allowed;
    return from_hcl(
        hcl::call(hcl::find_function("yamldecode"), std::array{hcl::value(text)}, allowed));
  } catch (const hcl::problem&) {
    reject("the text is not one valid YAML document");  // Its own message may quote the text.
  }
}

std::string to_yaml(const value& given) {
  yaml_document_t document{};
  yaml_document_initialize(&document, nullptr, nullptr, nullptr, 1, 1);
  const std::shared_ptr<void> document_owner(&document, yaml_document_delete);
  add_node(document, given);

  std::string out;
  const auto collect = [](void* into, unsigned char* bytes, std::size_t size) {
    auto& text = *static_cast<std::string*>(into);
    return text.append(bytes, bytes + size).size() <= max_text_bytes ? 1 : 0;
  };
  yaml_emitter_t emitter{};
  yaml_emitter_initialize(&emitter);
  yaml_emitter_set_output(&emitter, collect, &out);
  yaml_emitter_set_unicode(&emitter, 1);
  yaml_emitter_dump(&emitter, &document);
  yaml_emitter_delete(&emitter);
  check_text_size(out.size());
  return std::string(spec::trim(out));
}

}  // namespace troupe::templating
