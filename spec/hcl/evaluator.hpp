#pragma once

#include <map>
#include <optional>

#include "spec/hcl/budget.hpp"
#include "spec/hcl/syntax.hpp"

namespace troupe::hcl {

// A name that a loop or a dynamic block binds, within those around it.
struct scope {
  std::string_view name;
  const value* bound = nullptr;
  const scope* outer = nullptr;
};

// Gives expressions their values, within one budget of work for the whole reading.
// A name that means nothing here stands for its own text, such as "${attr.kernel.name}".
class evaluator {
 public:
  explicit evaluator(diagnostics& problems, bool sandboxed = true)
      : problems_(&problems), sandboxed_(sandboxed) {}

  [[nodiscard]] diagnostics& problems() const { return *problems_; }

  value evaluate(const expression& node, const scope* names);

  // Unset for a variable whose problem has been reported.
  void define_variable(const std::string& name, std::optional<value> content);
  // Locals may come in any order, so all are defined before any is evaluated. Of two with
  // one name the later wins, as in Nomad.
  void define_local(const attribute& local);
  void evaluate_locals();

  void charge(std::size_t work) { work_.charge(work); }

 private:
  struct definition {
    std::optional<value> content;
    const expression* pending = nullptr;
    bool in_progress = false;
  };
  using definitions = std::map<std::string, definition, std::less<>>;

  value evaluate_node(const expression& node, const scope* names);
  value evaluate_reference(const expression& node, const scope* names);
  value evaluate_splat(const expression& node, const scope* names);
  value evaluate_binary(const expression& node, const scope* names);
  value evaluate_conditional(const expression& node, const scope* names);
  value evaluate_object(const expression& node, const scope* names);
  value evaluate_text(const expression& node, const scope* names);
  value evaluate_loop(const expression& node, const scope* names);
  value evaluate_call(const expression& node, const scope* names);
  std::optional<value> try_to_evaluate(const expression& node, const scope* names);
  value look_up(std::string_view root, definitions& known, const std::string& name);
  value charged(value made);

  // Evaluates and converts, so that a wrong type is blamed on `node`.
  template <class T>
  T evaluate_as(T (value::*convert)() const, const expression& node, const scope* names);

  diagnostics* problems_;
  bool sandboxed_;  // No function may use this machine.
  definitions variables_;
  definitions locals_;
  budget work_;
  int depth_ = 0;
};

}  // namespace troupe::hcl
