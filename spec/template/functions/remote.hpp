// What the functions that read Nomad, Consul and Vault have in common.
#pragma once

#include <string>
#include <string_view>

#include "spec/template/functions/function.hpp"

namespace troupe::templating {

// What is not yet known, or does not exist, is `otherwise`.
value optional(arguments given, const dependency& needed, const value& otherwise);
// The same, but the template is not complete until it exists.
value required(arguments given, const dependency& needed, const value& otherwise);
// For a list that must have an item.
value required_items(arguments given, const dependency& needed, value items);

// Cuts `text` at its last `mark`, and gives what followed that.
std::string take_suffix(std::string& text, char mark);
// Cuts "TAG.NAME" down to the name, and gives the tag.
std::string take_tag(std::string& text);
std::string without_slashes(const std::string& path);
// Reads "a=1&b=2".
void add_parameters(std::string_view text, dependency& into);

// These give a reply's part as Go's type would hold it, even if the reply leaves it out.
value text_in(const value& part);
value number_in(const value& part);
value sorted_texts(const value& part);
value text_map(const value& part);
// Each item, changed by `shape`, and in the order of their `sort_by` fields.
value shaped_list(const value& items, value (*shape)(const value&),
                  std::initializer_list<std::string_view> sort_by = {});

// The servers' own registry in the shapes of Consul's catalog.
dependency builtin_instances(const surroundings& around, std::string query);
dependency builtin_service_names(const surroundings& around);
// From an entry of Consul's /v1/health/service.
value health_service(const value& entry);

}  // namespace troupe::templating
