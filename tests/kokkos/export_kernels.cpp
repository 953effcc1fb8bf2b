// Usage: export_kernels FOLDER. Interprets the workloads, and writes a Kokkos header for each of their
// kernels, and dispatch.cpp, which defines launch_exported.

#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "kokkos/export_device.hpp"
#include "kokkos/workloads.hpp"

namespace sennit::test {
namespace {

std::string call_of(const ir::Kernel& kernel, const std::string& name) {
  std::string call = fmt::format("{}_kernel<team_size({})>(Space(), count", name, kernel.group_size);
  const auto& all = kernel.parameters;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!all[i].is_buffer()) {
      call += fmt::format(", scalar<{}>(given[{}])", ir::name_of(all[i].type), i);
      continue;
    }
    const ir::Array& array = kernel.arrays[all[i].array];
    if (i + 1 < all.size() && all[i + 1].argument == all[i].argument && !all[i + 1].is_buffer()) {
      call += fmt::format(", matrix<{}>(given + {})", ir::name_of(array.scalar), i);
      i += 4;
    } else {
      call += fmt::format(", buffer<{}>(given[{}], {})", ir::name_of(array.scalar), i,
                          array.element_bytes / ir::bytes_of(array.scalar));
    }
  }
  return call + ")";
}

void write_all(const std::filesystem::path& folder) {
  std::map<std::string, std::string> calls;
  const Device device = export_device([&](const ir::Kernel& kernel) {
    const Exported exported = export_uniquely(kernel);
    std::ofstream(folder / (exported.name + ".hpp")) << exported.header;
    calls[exported.name] = call_of(kernel, exported.name);
    return [kernel](i64 count, std::span<const ir::HostArgument> arguments) {
      interpret(kernel, count, arguments);
    };
  });
  for (const Workload& workload : workloads()) workload.run(device);

  std::ofstream dispatch(folder / "dispatch.cpp");
  for (const auto& [name, call] : calls) dispatch << fmt::format("#include \"{}.hpp\"\n", name);
  dispatch << R"(#include "kokkos/dispatch_support.hpp"

void sennit::test::launch_exported(std::string_view name, std::int64_t count, const ExportedArgument* given) {
  using namespace sennit_exported;
)";
  for (const auto& [name, call] : calls)
    dispatch << fmt::format("  if (name == \"{}\") return {}, Space().fence();\n", name, call);
  dispatch << "  throw std::logic_error(\"the kernel was not exported\");\n}\n";
}

}  // namespace
}  // namespace sennit::test

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  sennit::test::write_all(argv[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
