// Benchmarks with made-up times, which write each call to standard error.

#include <cstdio>

#include "sennit/benchmark.hpp"
#include "sennit/error.hpp"

using namespace sennit;

int main(int argc, char** argv) {
  const auto logging = [](char letter, double seconds) {
    return [=]() -> Timed {
      std::fputc('+', stderr);
      return [=] {
        std::fputc(letter, stderr);
        return seconds;
      };
    };
  };
  return run_benchmarks(
      argc, argv,
      {{"sum", "here", "loop", 8, "row", logging('p', 2)},
       {"sum", "here", "", 8, "row", logging('s', 1), "there"},
       {"sum", "there", "", 8, "row", logging('t', 4)},
       {"sum", "absent", "", 8, "row", []() -> Timed { throw DeviceUnavailable("no such card"); }},
       {"scan", "here", "", 8, "row", []() -> Timed { return []() -> double { throw Error("wrong"); }; }}});
}
