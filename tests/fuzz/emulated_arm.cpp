#include "fuzz/emulated_arm.hpp"

#include <fmt/core.h>

#include <cstring>

#include "cpu/compiler.hpp"
#include "cpu/host.hpp"
#include "cpu/host_queue.hpp"
#include "cpu/source/cpp_source.hpp"
#include "support/program.hpp"

namespace sennit::test {
namespace {

/// It is given a library, a kernel's name and a file, which holds the extent, the number of groups, the
/// number of arguments, the arguments with places in the file for pointers, and then the buffers.
constexpr std::string_view runner_source = R"(
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
int main(int, char** words) {
  const int file = open(words[3], O_RDWR);
  long* const head = (long*)mmap(0, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  for (long i = 0; i < head[2]; ++i) head[3 + 2 * i] += (long)head;
  ((void (*)(long*, long, long, long))dlsym(dlopen(words[1], RTLD_NOW), words[2]))(head + 3, head[0], 0, head[1]);
})";

auto cross_compiler() { return backend::find_program("aarch64-linux-gnu-g++"); }

const std::filesystem::path& runner() {
  static const Scratch folder;
  static const std::filesystem::path program = [] {
    auto path = folder.path() / "runner";
    const Outcome outcome =
        run_program({cross_compiler().value(), folder.write("runner.cpp", runner_source), "-o", path});
    if (outcome.status != 0) throw Error(outcome.errors);
    return path;
  }();
  return program;
}

class EmulatedProgram final : public backend::HostProgram {
public:
  EmulatedProgram(const backend::Source& source, const std::string& architecture)
      : HostProgram(source.signature),
        entry_(source.entry),
        library_(compile_to_library(cross_compiler().value(), source, architecture).path) {}

  void run(i64 extent, std::span<const ir::HostArgument> arguments) const override {
    const auto bytes_of = [&](std::size_t i) -> std::size_t {
      const ir::Parameter& parameter = signature.parameters[i];
      return parameter.is_buffer() ? arguments[i].value * signature.arrays[parameter.array].element_bytes : 0;
    };
    std::vector<u64> head{static_cast<u64>(extent), static_cast<u64>(signature.groups(extent)),
                          arguments.size()};
    std::string contents((head.size() + 2 * arguments.size()) * sizeof(u64), '\0');
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      // Each buffer keeps its alignment.
      contents.resize((contents.size() / 64 + 1) * 64 +
                      reinterpret_cast<std::uintptr_t>(arguments[i].data) % 64);
      head.insert(head.end(), {contents.size(), arguments[i].value});
      if (bytes_of(i) > 0) contents.append(reinterpret_cast<const char*>(arguments[i].data), bytes_of(i));
    }
    std::memcpy(contents.data(), head.data(), head.size() * sizeof(u64));

    const Scratch folder;
    const auto file = folder.write("launch", contents);
    const Outcome outcome =
        run_program({backend::find_program("qemu-aarch64").value(), "-L", "/usr/aarch64-linux-gnu", "-cpu",
                     "max,sve256=on", runner(), library_, entry_, file});
    if (outcome.status != 0)
      throw Error(fmt::format("qemu ended with {}: {}", outcome.status, outcome.errors));
    contents = read_file(file);
    for (std::size_t i = 0; i < arguments.size(); ++i)
      contents.copy(reinterpret_cast<char*>(arguments[i].data), bytes_of(i), head[3 + 2 * i]);
  }

private:
  std::string entry_;
  std::filesystem::path library_;
};

class EmulatedDriver final : public backend::HostDriver {
public:
  explicit EmulatedDriver(std::string architecture) : architecture_(std::move(architecture)) {}

  std::shared_ptr<const backend::Program> compile(const ir::Kernel& kernel) override {
    return std::make_shared<EmulatedProgram>(
        backend::cpp_source(kernel, {.vector_bytes = Traits().vector_bytes, .is_threaded = true}),
        architecture_);
  }

private:
  std::string architecture_;
};

}  // namespace

std::vector<Device> open_emulated_arms() {
#ifdef __x86_64__
  if (backend::find_program("qemu-aarch64") && cross_compiler()) {
    std::vector<Device> devices;
    for (const std::string architecture : {"armv8-a", "armv8.2-a+sve"}) {
      const auto open = [&] { return std::make_unique<EmulatedDriver>(architecture); };
      devices.push_back(backend::adopt({{architecture + " under qemu", "", backend::host().traits}, open}));
    }
    return devices;
  }
  fmt::print("skipped aarch64: this machine lacks qemu-user or g++-aarch64-linux-gnu\n");
#endif
  return {};
}

}  // namespace sennit::test
