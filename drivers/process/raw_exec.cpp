#include "drivers/process/raw_exec.hpp"

#include "drivers/process/flavour.hpp"
#include "spec/drivers/programs.hpp"

namespace troupe::drivers {
namespace {

class raw_exec final : public flavour {
 public:
  pb::DriverInfo fingerprint() const override {
    pb::DriverInfo info;
    info.set_detected(true);
    (*info.mutable_attributes())["driver.raw_exec"] = "true";
    return info;
  }

  result<recipe> recipe_for(const launch& given) const override {
    return spec::read_program_config("raw_exec", given.config).map([](auto config) {
      return recipe{.words = std::move(config.words), .work_dir = std::move(config.work_dir)};
    });
  }
};

}  // namespace

result<std::unique_ptr<driver>> make_raw_exec(process_settings settings) {
  return make_process_driver(std::move(settings), std::make_unique<raw_exec>());
}

}  // namespace troupe::drivers
