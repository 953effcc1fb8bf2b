// The commands that belong to no app.

#include <doctest/doctest.h>

#include <set>
#include <sstream>

#include "support/files.hpp"
#include "support/program.hpp"

namespace sennit::test {
namespace {

bool has(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

TEST_CASE("the command starts with no GPU and no OpenCL platform, and says why they are missing") {
  const Scratch no_vendors;
  const auto listed = run_program({"/usr/bin/env", "OCL_ICD_VENDORS=" + no_vendors.path().string(),
                                   "OCL_ICD_FILENAMES=", "CUDA_VISIBLE_DEVICES=", SENNIT_COMMAND, "devices"});
  CHECK(listed.status == 0);
  CHECK(has(listed.output, "cuda           not available: "));
  CHECK(has(listed.output, "opencl         not available: "));
  CHECK(has(listed.output, "1 thread"));
  CHECK(has(run_program({SENNIT_COMMAND, "devices", "--json"}).output, R"("name": "serial",)"));
}

TEST_CASE("every kernel compiles with NVRTC, and keeps its arrays in registers") {
  std::istringstream names(run_program({SENNIT_COMMAND, "emit"}).output);
  std::set<std::string> seen;
  for (std::string name; std::getline(names, name);) {
    CAPTURE(name);
    CHECK(seen.insert(name).second);
    const auto ptx = run_program({SENNIT_COMMAND, "emit", name, "--target", "ptx"});
    if (has(ptx.errors, "install")) {
      MESSAGE("skipped: ", ptx.errors);
      return;
    }
    CHECK_MESSAGE(ptx.status == 0, ptx.errors);
    // The assembler may spill a word or two, to fit more groups on a multiprocessor.
    const auto frame = ptx.output.find(" bytes stack frame");
    REQUIRE(frame != std::string::npos);
    CHECK(std::stoi(ptx.output.substr(ptx.output.rfind(' ', frame - 1))) <= 16);
  }
  CHECK(seen.contains("triad"));
}

TEST_CASE("the kernels that the table commands make for a file compile with NVRTC too") {
  const Scratch folder;
  const std::string table = folder.write("trips.csv", "zone,fare\n1,2.5\n,4\n1,\n2,8\n");
  const auto run = run_program({"/usr/bin/env", "SENNIT_POSE=sm_90",
                                "SENNIT_BUNDLE=" + (folder.path() / "kernels").string(), SENNIT_COMMAND,
                                "reduce", table, "--max", "fare", "--by", "zone", "--where", "fare < 8"});
  if (has(run.errors, "install") || has(run.errors, "Arrow")) {
    MESSAGE("skipped: ", run.errors);
    return;
  }
  CHECK_MESSAGE(has(run.output, "1,2.5\n"), run.errors);
}

TEST_CASE("emit prints each target, and refuses what it does not know") {
  CHECK(has(run_program({SENNIT_COMMAND, "emit", "triad", "--target", "opencl"}).output,
            "reqd_work_group_size"));
  CHECK(has(run_program({SENNIT_COMMAND, "emit", "triad", "--target", "cpp"}).output, "vector_size"));
  CHECK(has(run_program({SENNIT_COMMAND, "emit", "nothing"}).errors, "no kernel 'nothing'"));
  CHECK(run_program({SENNIT_COMMAND, "emit", "triad", "--target", "fortran"}).status == 1);
}

TEST_CASE("bench checks its answers, and writes a table, JSON and a page") {
  const Scratch folder;
  const std::string json = folder.path() / "run.json";
  const std::string html = folder.path() / "run.html";
  const auto run = run_program(
      {SENNIT_COMMAND, "bench", "--device", "serial", "--size", "14", "--json", json, "--html", html});
  REQUIRE_MESSAGE(run.status == 0, run.errors);
  for (const std::string& text : {run.output, read_file(json), read_file(html)}) {
    for (const char* work : {"triad", "exact sums by key", "attenuating wave"}) CHECK(has(text, work));
  }
  CHECK(has(run_program({SENNIT_COMMAND, "bench", "--compare", json, json}).output, "+0.0%"));
  CHECK(has(run_program({SENNIT_COMMAND, "bench", "--compare", json, html}).errors, "is not from"));
  CHECK(has(run_program({SENNIT_COMMAND, "bench", "--only", "nothing"}).errors, "there is copy, triad"));
}

TEST_CASE("bench flags a change only beyond noise") {
  const Scratch folder;
  const auto compare = [&](const std::string& rate, const std::string& spread) {
    const auto file = [&](const char* name, const std::string& its_rate) {
      return folder
          .write(
              name,
              R"({"version": 1, "results": [{"work": "sum", "device": "cpu", "model": "m", "unit": "value", "amount": 8,
          "memory_share": 0.5, "rate": )" +
                  its_rate + R"(, "spread": )" + spread + "}]}")
          .string();
    };
    return run_program({SENNIT_COMMAND, "bench", "--compare", file("before", "1e9"), file("after", rate)});
  };
  CHECK(compare("0.9e9", "0.01").status == 1);
  CHECK(has(compare("0.9e9", "0.01").output, "-10.0%  SLOWER"));
  CHECK(has(compare("1.1e9", "0.01").output, "+10.0%  faster"));
  CHECK(compare("0.9e9", "0.05").status == 0);
}

}  // namespace
}  // namespace sennit::test
