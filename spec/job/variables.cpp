#include "spec/job/variables.hpp"

#include "spec/hcl/functions/function.hpp"
#include "spec/hcl/types.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

using hcl::reject;
using hcl::value;

struct variable {
  hcl::span where;
  const hcl::expression* type = nullptr;
  std::optional<value> fallback;  // Without a type, the default's kind is the type.
  std::optional<value> content;
  bool failed = false;
  std::vector<const hcl::block*> validations;
};

const hcl::attribute* find_attribute(const hcl::body& body, std::string_view name) {
  const auto found = std::ranges::find(body.attributes, name, &hcl::attribute::name);
  return found == body.attributes.end() ? nullptr : &*found;
}

value fitted(const variable& declared, const value& given) {
  if (declared.type != nullptr) return hcl::convert(given, *declared.type);
  if (!declared.fallback || given.is_null()) return given;
  switch (declared.fallback->type()) {
    case value::kind::string:
      return value(given.to_text());
    case value::kind::numeric:
      return given.to_numeral();
    case value::kind::boolean:
      return value(given.to_bool());
    default:
      return given;
  }
}

// Whether text from a flag or the environment is the value itself, and not HCL.
bool takes_plain_text(const variable& declared) {
  if (declared.type != nullptr) return is_one_of(declared.type->name, "string number bool");
  return !declared.fallback ||
         (!declared.fallback->is_object() && !declared.fallback->is_sequence());
}

// In a job, an unknown name is left for the node. Given as a variable's value, it lacks its quotes.
void reject_bare_words(const hcl::expression& given) {
  using kind = hcl::expression::kind;
  if (given.type == kind::tuple || given.type == kind::object) {
    std::ranges::for_each(given.operands, reject_bare_words);
  }
  if (given.type != kind::reference || is_one_of(given.name, "var local")) return;
  const auto before = trim(std::string_view(given.where.file->text).substr(0, given.where.begin));
  if (before.ends_with("${") || before.ends_with("${~")) return;
  reject(given.where, "text needs quotes: write {:?}", given.where.text());
}

class variable_reader {
 public:
  variable_reader(const job_file& input, hcl::evaluator& values)
      : input_(&input), values_(&values), problems_(&values.problems()) {}

  void declare_all(const hcl::body& file) {
    for (const hcl::block& each : file.blocks) {
      problems_->attempt(each.where, [&] {
        if (each.type == "variable") declare(each);
        if (each.type != "variables" && each.type != "locals") return;
        if (!each.labels.empty() || !each.content.blocks.empty()) {
          reject(each.where, "{} takes no label and holds only attributes", each.type);
        }
        for (const hcl::attribute& one : each.content.attributes) {
          if (each.type == "variables") set_default(add(one.name, one.where), one.content);
        }
      });
    }
  }

  std::map<std::string, std::string> assign_all() {
    std::map<std::string, std::string> used;
    for (const auto& [name, text] : input_->environment) {
      if (input_->variables.contains(name) || !declared_.contains(name)) continue;
      assign_text(declared_[name], "NOMAD_VAR_" + name, text);
      used[name] = text;
    }
    for (const named_text& file : input_->variable_files) {
      problems_->attempt({}, [&] {
        for (const std::string& name : assign_file(file)) used.erase(name);
      });
    }
    for (const auto& [name, text] : input_->variables) {
      if (variable* found = find(name, {}, "-var")) {
        assign_text(*found, "-var " + name, text);
        used[name] = text;
      }
    }
    return used;
  }

  void define_all() {
    for (auto& [name, each] : declared_) {
      if (!each.content) each.content = each.fallback;
      if (!each.content && !each.failed) {
        const auto ways = input_->sandboxed
                              ? fmt::format("among the variables, as {} = ...", name)
                              : fmt::format("with -var {0}=..., -var-file or NOMAD_VAR_{0}", name);
        problems_->report(
            each.where,
            fmt::format("the variable {:?} has no value: give it a default, or set it {}", name,
                        ways));
      }
      values_->define_variable(name, each.failed ? std::nullopt : each.content);
    }
    for (const auto& entry : declared_) {
      for (const hcl::block* rule : entry.second.validations) {
        problems_->attempt(rule->where, [&] { validate(entry.first, *rule); });
      }
    }
  }

 private:
  variable& add(const std::string& name, hcl::span where) {
    const auto [entry, added] = declared_.emplace(name, variable{.where = where});
    if (!added) {
      reject(where, "the variable {:?} is already declared on line {}", name,
             entry->second.where.line());
    }
    return entry->second;
  }

  void declare(const hcl::block& written) {
    if (written.labels.size() != 1)
      reject(written.where, R"(variable takes one label: variable "name" {{)");
    variable& declared = add(written.labels.front(), written.where);
    constexpr std::array<std::string_view, 3> attributes{"type", "default", "description"};
    for (const hcl::attribute& each : written.content.attributes) {
      if (std::ranges::find(attributes, each.name) != attributes.end()) continue;
      problems_->report(each.where, fmt::format("variable has no attribute {:?}{}", each.name,
                                                suggestion(each.name, attributes)));
    }
    for (const hcl::block& each : written.content.blocks) {
      if (each.type == "validation") {
        declared.validations.push_back(&each);
      } else {
        problems_->report(each.where, fmt::format("variable has no block {:?}", each.type));
      }
    }
    if (const hcl::attribute* type = find_attribute(written.content, "type")) {
      declared.failed = !problems_->attempt(type->where, [&] { hcl::check_type(type->content); });
      if (!declared.failed) declared.type = &type->content;
    }
    if (const hcl::attribute* fallback = find_attribute(written.content, "default")) {
      set_default(declared, fallback->content);
    }
  }

  void set_default(variable& declared, const hcl::expression& written) {
    declared.failed |= !problems_->attempt(written.where, [&] {
      declared.fallback = fitted(declared, values_->evaluate(written, nullptr));
      values_->charge(declared.fallback->size());
    });
  }

  variable* find(const std::string& name, hcl::span where, std::string_view source) {
    if (const auto found = declared_.find(name); found != declared_.end()) return &found->second;
    if (!input_->strict) return nullptr;
    values_->charge(declared_.size() * hcl::step_cost);
    std::vector<std::string_view> names;
    for (const auto& entry : declared_) names.emplace_back(entry.first);
    problems_->report(where, fmt::format("{} sets {:?}, which the job does not declare{}", source,
                                         name, suggestion(name, names)));
    return nullptr;
  }

  template <class Read>
  void assign(variable& declared, hcl::span where, const Read& read) {
    declared.failed |= !problems_->attempt(where, [&] {
      declared.content = fitted(declared, read());
      values_->charge(declared.content->size());
    });
  }

  void assign_text(variable& declared, const std::string& source, const std::string& text) {
    const hcl::source& file = problems_->add_file(source, text);
    assign(declared, {&file, 0, file.text.size()}, [&] {
      if (takes_plain_text(declared)) return value(text);
      return value_of(hcl::parse_expression(file, *problems_));
    });
  }

  value value_of(const hcl::expression& given) {
    reject_bare_words(given);
    return values_->evaluate(given, nullptr);
  }

  // Returns the names that it sets.
  std::vector<std::string> assign_file(const named_text& given) {
    const hcl::source& file = problems_->add_file(given.name, given.text);
    std::vector<std::string> names;
    const auto set = [&](const std::string& name, hcl::span where, hcl::span content,
                         const auto& read) {
      names.push_back(name);
      if (variable* found = find(name, where, "this file")) assign(*found, content, read);
    };
    if (trim_left(file.text).starts_with('{')) {
      problems_->attempt({&file}, [&] {
        const value all = hcl::from_json(file.text);
        for (const auto& entry : all.entries())
          set(entry.first, {&file}, {&file}, [&] { return entry.second; });
      });
      return names;
    }
    const hcl::body content = hcl::parse_body(file, hcl::dialect::hcl2, *problems_);
    for (const hcl::block& each : content.blocks) {
      problems_->report(each.where, "a variable file holds only lines such as name = \"value\"");
    }
    for (const hcl::attribute& each : content.attributes) {
      set(each.name, each.where, each.content.where, [&] { return value_of(each.content); });
    }
    return names;
  }

  void validate(const std::string& name, const hcl::block& rule) {
    const hcl::attribute* condition = find_attribute(rule.content, "condition");
    const hcl::attribute* message = find_attribute(rule.content, "error_message");
    if (condition == nullptr || message == nullptr || rule.content.attributes.size() != 2) {
      reject(rule.where, "validation holds a condition and an error_message");
    }
    if (values_->evaluate(condition->content, nullptr).to_bool()) return;
    reject(condition->content.where, "the variable {:?} is not valid: {}", name,
           trim(values_->evaluate(message->content, nullptr).to_text()));
  }

  const job_file* input_;
  hcl::evaluator* values_;
  hcl::diagnostics* problems_;
  std::map<std::string, variable> declared_;
};

}  // namespace

std::map<std::string, std::string> define_variables(const hcl::body& file, const job_file& input,
                                                    hcl::evaluator& values) {
  variable_reader reader(input, values);
  reader.declare_all(file);
  std::map<std::string, std::string> used = reader.assign_all();
  reader.define_all();

  for (const hcl::block& each : file.blocks) {
    if (each.type != "locals") continue;
    for (const hcl::attribute& local : each.content.attributes) values.define_local(local);
  }
  values.evaluate_locals();
  return used;
}

}  // namespace troupe::spec
