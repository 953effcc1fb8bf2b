// The disk cache and the system compiler, seen from separate processes.

#include <algorithm>
#include <cstdlib>
#include <future>

#include "sennit/sennit.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/program.hpp"

namespace sennit::test {
namespace {

namespace fs = std::filesystem;

/// An empty cache, and a compiler that counts its runs.
class Sandbox {
public:
  Sandbox() : compiler_(script("compiler", "printf x >>\"$0.runs\"; exec c++ \"$@\"")) {
    scratch_.write("compiler.runs", "");
  }

  fs::path script(const std::string& name, const std::string& body) const {
    fs::path file = scratch_.write(name, "#!/bin/sh\n" + body + "\n");
    permissions(file, fs::perms::owner_all);
    return file;
  }

  auto probe(const std::vector<std::string>& arguments, const fs::path& compiler = {}) const {
    std::vector<std::string> command{"/usr/bin/env", "SENNIT_CACHE_DIR=" + cache().string(),
                                     "SENNIT_CXX=" + (compiler.empty() ? compiler_ : compiler).string(),
                                     CACHE_PROBE};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return run_program(command);
  }

  fs::path cache() const { return scratch_.path() / "cache"; }
  std::vector<fs::path> entries() const { return {fs::directory_iterator(cache()), {}}; }
  std::size_t compilations() const { return read_file(scratch_.path() / "compiler.runs").size(); }

private:
  Scratch scratch_;
  fs::path compiler_;
};

TEST_CASE("eight processes race for a cold cache, and a damaged entry is rebuilt") {
  on_each_device([](const Device& device) {
    if (device.name().starts_with("check") || device.name() == "serial") return;
    const Sandbox sandbox;
    std::vector<std::future<std::string>> racers(8);
    for (auto& racer : racers)
      racer = std::async(std::launch::async, [&] { return sandbox.probe({device.name(), "21"}).output; });
    for (auto& racer : racers) CHECK(racer.get() == "42");
    const bool may_be_pocl = device.name().starts_with("opencl") && device.traits().kind == Traits::Kind::cpu;
    if (may_be_pocl && !exists(sandbox.cache())) return;  // it has its own
    const bool is_probed = device.name().starts_with("vulkan") || device.name().starts_with("hip");
    REQUIRE(sandbox.entries().size() == (is_probed ? 2 : 1));
    CHECK(status(sandbox.cache()).permissions() == fs::perms::owner_all);

    const fs::path entry = sandbox.entries()[0];
    for (const auto size : {file_size(entry) / 2, std::uintmax_t{0}}) {
      resize_file(entry, size);
      CHECK(sandbox.probe({device.name(), "21"}).output == "42");
      CHECK(file_size(entry) > size);
    }
  });
}

TEST_CASE("the same kernel hits; another constant, flag or compiler misses") {
  const Sandbox sandbox;
  CHECK(sandbox.probe({"serial", "21"}).output == "42");
  CHECK(sandbox.probe({"serial", "21"}).output == "42");
  CHECK(sandbox.compilations() == 1);
  CHECK(sandbox.probe({"serial", "22"}).output == "44");
  CHECK(sandbox.probe({"serial", "21", "fast"}).output == "42");
  CHECK(sandbox.compilations() == 3);
  CHECK(sandbox.probe({"serial", "21"}, sandbox.script("other", "exec c++ \"$@\"")).output == "42");
  CHECK(sandbox.entries().size() == 4);
}

TEST_CASE("a cache that others can write to is refused") {
  const Sandbox sandbox;
  create_directory(sandbox.cache());
  for (const fs::perms others : {fs::perms::group_write, fs::perms::others_write}) {
    permissions(sandbox.cache(), fs::perms::owner_all | others);
    CHECK(sandbox.probe({"serial", "21"}).errors.find("other users can write") != std::string::npos);
  }
}

TEST_CASE("a failure is not cached, even where no child can be waited for") {
  const Sandbox sandbox;
  const fs::path compiler =
      sandbox.script("flaky", R"([ -e "$0.ran" ] && exec c++ "$@"; : >"$0.ran"; exit 1)");
  CHECK(sandbox.probe({"serial", "21", "daemon"}, compiler).errors.find("status 1") != std::string::npos);
  CHECK(sandbox.probe({"serial", "21", "daemon"}, compiler).output == "42");
}

TEST_CASE("the cache may be deleted during a compilation") {
  const Sandbox sandbox;
  const std::string once = R"([ -e "$0.ran" ] || { : >"$0.ran"; rm -r "$SENNIT_CACHE_DIR"; })";
  CHECK(sandbox.probe({"serial", "21"}, sandbox.script("before", once + R"(; exec c++ "$@")")).output ==
        "42");
  CHECK(sandbox.probe({"serial", "21"}, sandbox.script("after", R"(c++ "$@"; )" + once)).output == "42");
}

TEST_CASE("a constant that changes at each step is pointed out, once") {
  const Sandbox sandbox;
  CHECK(sandbox.probe({"serial", "3", "steps"}).errors.empty());
  const Outcome outcome = sandbox.probe({"serial", "9", "steps"});
  CHECK(outcome.output == "18");
  CHECK(std::ranges::count(outcome.errors, '\n') == 1);
  check_error([&] { throw Error(outcome.errors); }, {"'scale'", "cache_probe.cpp:", "Val parameter"});
}

TEST_CASE("a new kernel in a static destructor runs or is refused") {
  on_each_device([](const Device& device) {
    if (device.name() == "kokkos") return;  // finalised by then
    const Outcome outcome = Sandbox().probe({device.name(), "21", "late"});
    CHECK(outcome.status == 0);
    CHECK(outcome.output == (outcome.errors.empty() ? "428" : "42"));
    const auto is_of = [&](const char* family) { return device.name().starts_with(family); };
    CHECK((outcome.errors.empty() || is_of("opencl") || is_of("cuda") || is_of("vulkan")));
  });
}

TEST_CASE("without a compiler, serial interprets and says so") {
  const Sandbox sandbox;
  const auto serial = sandbox.probe({"serial", "21"}, "/no/such/compiler");
  CHECK(serial.output == "42");
  CHECK(serial.errors.find("interpreting") != std::string::npos);
  CHECK(sandbox.probe({"cpu", "21"}, "/no/such/compiler").errors.find("no C++ compiler") !=
        std::string::npos);
}

TEST_CASE("a compiler's failure gives its words, and leaves the device usable") {
  const Sandbox sandbox;
  const Device device = Device::open("serial");
  const auto negate = for_each("negate", [](Val<i64> i, InOut<i32> x) { x[i] = -x[i]; });
  const Buffer x(device, std::vector{3});
  setenv("SENNIT_CXX", sandbox.script("broken", "echo out of ink >&2; exit 3").c_str(), 1);
  check_error([&] { device.launch(negate, 1, x); }, {"'negate'", "out of ink", "status 3", "SENNIT_CXX"});
  unsetenv("SENNIT_CXX");
  device.launch(negate, 1, x);
  CHECK(x.read()[0] == -3);
}

}  // namespace
}  // namespace sennit::test
