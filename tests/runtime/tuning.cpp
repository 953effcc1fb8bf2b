#include "sennit/tuning.hpp"

#include <unistd.h>

#include <chrono>
#include <thread>

#include "sennit/error.hpp"
#include "support/errors.hpp"

using namespace sennit;

TEST_CASE("measure gives the median and the spread, after a warm-up") {
  std::vector<double> times{0.2, 0.1, 0.15, 0.3, 0.25, 99};
  const Timing timing = measure([&] {
    const double next = times.back();
    times.pop_back();
    return next;
  });
  CHECK(timing.seconds == 0.2);
  CHECK(timing.spread == doctest::Approx(0.5));
}

TEST_CASE("autotune passes over refusals, remembers the best, and catches a wrong answer") {
  const Device device = Device::open("serial");
  const Tuning usual{{"pause", 20}, {"answer", 1}};
  TuningSearch search{
      .name = "pauses " + std::to_string(getpid()),
      .usual = usual,
      .choices = {{"pause", {-1, 0}}},
      .make = [](const Tuning& tuning) {
        if (tuning.at("pause") < 0) throw Error("refused");
        return TuningTrial{
            [=] { std::this_thread::sleep_for(std::chrono::milliseconds(tuning.at("pause"))); },
            [=] { return std::vector<double>(1, tuning.at("answer")); }};
      }};
  const Tuning best{{"pause", 0}, {"answer", 1}};
  CHECK(autotune(device, search).best == best);
  CHECK(remembered_tuning(device.traits(), search.name, usual) == best);
  CHECK(remembered_tuning({.compute_units = 77}, search.name, usual) == usual);

  search.usual = best;
  search.choices = {{"answer", {2}}};
  test::check_error([&] { autotune(device, search); }, {"answer=2 pause=0 gives another answer"});
}
