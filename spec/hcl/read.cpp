#include "spec/hcl/read.hpp"

#include "spec/hcl/decoder.hpp"

namespace troupe::spec {

result<> read_hcl(std::string_view file_name, std::string_view text, Message& into,
                  std::string_view block) {
  hcl::diagnostics problems;
  return problems.run([&] {
    const hcl::source& file = problems.add_file(file_name, text);
    const hcl::body content = hcl::parse_body(file, hcl::dialect::hcl2, problems);
    hcl::evaluator values(problems);
    if (block.empty()) {
      hcl::decode_body(content, into, nullptr, values, {});
    } else {
      hcl::decode_only_block(file, content, block, {}, into, values, {});
    }
  });
}

}  // namespace troupe::spec
