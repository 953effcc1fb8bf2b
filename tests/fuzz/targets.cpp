#include "fuzz/targets.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bundle/targets.hpp"
#include "cpu/compiled_program.hpp"
#include "cpu/compiler.hpp"
#include "cpu/host.hpp"

namespace sennit::test {
namespace {

class TargetDriver final : public backend::HostDriver {
public:
  TargetDriver(std::filesystem::path compiler, std::string architecture, int vector_bytes)
      : compiler_(std::move(compiler)), architecture_(std::move(architecture)), vector_bytes_(vector_bytes) {}

  std::shared_ptr<const backend::Program> compile(const ir::Kernel& kernel) override {
    const auto source = backend::cpp_source(kernel, {.vector_bytes = vector_bytes_, .is_threaded = true});
    return std::make_shared<backend::CompiledProgram>(
        kernel, source, compile_to_library(compiler_, source, architecture_), backend::Crew{});
  }

private:
  std::filesystem::path compiler_;
  std::string architecture_;
  int vector_bytes_;
};

std::vector<Device> open_targets() {
  std::vector<Device> targets;
  const std::vector<std::string> levels = backend::host_architectures();
  for (const char* name : {"g++", "clang++"}) {
    const auto compiler = backend::find_program(name);
    for (const std::string architecture : {"x86-64-v2", "x86-64-v3", "native"}) {
      const bool is_native = architecture == "native";
      if (!compiler || (!is_native && std::ranges::count(levels, architecture) == 0)) {
        fmt::print("skipped {} for {}: this machine lacks it\n", name, architecture);
        continue;
      }
      const Traits traits = is_native ? backend::host().traits : backend::parse_target(architecture).traits;
      const auto open = [&] {
        return std::make_unique<TargetDriver>(*compiler, architecture, traits.vector_bytes);
      };
      targets.push_back(backend::adopt({{fmt::format("{} for {}", name, architecture), "", traits}, open}));
    }
  }
  return targets;
}

}  // namespace

void compile_for_widest(const ir::Kernel& kernel, bool with_clang) {
  const auto compiler = backend::find_program(with_clang ? "clang++" : "g++");
  if (!compiler || std::ranges::count(backend::host_architectures(), "x86-64-v2") == 0) return;
  if (backend::host().traits.vector_bytes == 64) return;
  const ir::Kernel usual = backend::specialise(kernel, {});
  compile_to_library(*compiler, backend::cpp_source(usual, {.vector_bytes = 64, .is_threaded = true}),
                     "x86-64-v4");
}

bool has_own_cpu() {
  return std::ranges::any_of(devices(), [](const Device& device) { return device.name() == "serial"; });
}

const std::vector<Device>& compiler_targets() {
  static const std::vector<Device> targets = open_targets();
  return targets;
}

}  // namespace sennit::test
