#include "sem/imaging/misfit.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numbers>
#include <numeric>

#include "command.hpp"
#include "sem/imaging/windows.hpp"
#include "sem/output/comparison.hpp"
#include "sem/output/sac.hpp"

using namespace sennit::sem;
using namespace sennit::test;
using doctest::Approx;

namespace {

constexpr MisfitOptions by_waveform{MisfitKind::waveform};
constexpr MisfitOptions by_delay{MisfitKind::travel_time};

/// Eight seconds of a function of time.
template <class Function>
Seismogram sampled(const Function& function, double interval = 0.02, double start = 0) {
  Seismogram trace{.start = start, .interval = interval};
  for (int i = 0; i * interval < 8; ++i) trace.samples.push_back(function(trace.time_of(i)));
  return trace;
}

double bell(double time, double centre, double width) {
  return std::exp(-std::pow((time - centre) / width, 2));
}

Seismogram pulse(double centre, double width, double interval = 0.02) {
  return sampled([=](double time) { return bell(time, centre, width); }, interval);
}

Misfit misfit_between(const MisfitOptions& options, const Seismogram& synthetic,
                      const Observation& observed) {
  return measure_misfit(options, {&synthetic, 1}, {&observed, 1});
}

/// A folder of observations for a run of 8 s that records velocity at XX.A and XX.B.
struct ObservedFolder : Scratch {
  std::vector<Observation> read() const {
    return read_observed(path(), simulation, survey, [](const std::string& text) { FAIL_CHECK(text); });
  }

  std::string warnings() const {
    std::string all;
    read_observed(path(), simulation, survey, [&](const std::string& text) { all += text; });
    return all;
  }

  /// With some words of its header replaced.
  std::string sac_of(Seismogram trace, std::initializer_list<std::pair<int, std::int32_t>> words = {}) const {
    trace.quantity = Quantity::velocity;
    std::string bytes = format_sac(trace, simulation, 0);
    for (const auto& [word, value] : words) std::memcpy(&bytes[4 * word], &value, 4);
    return bytes;
  }

  void check_holds_pulse(double height, double centre) const {
    const std::vector<Observation> observed = read();
    REQUIRE(observed.size() == 1);
    for (const double time : {2.7, 3.0, 3.4})
      CHECK(interpolate(observed[0].trace, time) / height == Approx(bell(time, centre, 0.5)).epsilon(1e-5));
  }

  Case simulation{.settings = {.steps = 400, .dt = 0.02, .quantities = {Quantity::velocity}},
                  .stations = {{"XX", "A"}, {"XX", "B"}},
                  .origin_time = 1000079957.78};
  Survey survey{.stations = {{}, {}}};
};

std::int32_t bits_of(float value) { return std::bit_cast<std::int32_t>(value); }

}  // namespace

TEST_CASE("the misfits have their analytic values") {
  const Observation observed{pulse(4, 0.5, 0.013)};
  CHECK(misfit_between(by_delay, pulse(4.307, 0.5), observed).value ==
        Approx(0.307 * 0.307 / 2).epsilon(1e-4).scale(0));
  CHECK(misfit_between(by_waveform, pulse(4.5, 0.5), observed).value ==
        Approx(0.5 * std::sqrt(M_PI / 2) * (1 - std::exp(-0.5))));
  for (const double centre : {1.0, 7.0})
    CHECK(misfit_between(by_delay, pulse(centre, 0.2), {pulse(8 - centre, 0.2)}).value ==
          Approx(6.0 * 6 / 2));
  check_error(
      [&] {
        misfit_between(by_delay, pulse(1e3, 0.5), {observed.trace, "XX.A.BXZ.semd"});
      },
      {"XX.A.BXZ.semd", "do not correlate"});
}

TEST_CASE("the envelope misfit is that of the waves' amplitudes, whatever their phases") {
  const auto packet = [](double centre, double phase) {
    return sampled([=](double time) { return bell(time, centre, 0.5) * std::cos(30 * time + phase); });
  };
  CHECK(misfit_between({MisfitKind::envelope}, packet(4.5, 1), {packet(4, 0)}).value ==
        Approx(0.5 * std::sqrt(M_PI / 2) * (1 - std::exp(-0.5))));
}

TEST_CASE("a static offset does not hide a delay") {
  const auto step_at = [](double centre) {
    return sampled([=](double time) { return std::erfc(2 * (centre - time)); });
  };
  const Observation observed{.trace = step_at(4), .has_static_part = true};
  CHECK(misfit_between(by_delay, step_at(3.76), observed).value / (0.24 * 0.24 / 2) ==
        Approx(1).epsilon(1e-4));
}

TEST_CASE("each window has its own delay and weight") {
  const auto two_waves = [](double first, double second) {
    return sampled([=](double time) { return bell(time, first, 0.2) + 3 * bell(time, second, 0.2); });
  };
  const Observation observed{.trace = two_waves(2, 6), .windows = {{0.5, 3.5, 2}, {4, 100, 5}}};
  CHECK(misfit_between(by_delay, two_waves(2.1, 5.7), observed).value ==
        Approx((2 * 0.1 * 0.1 + 5 * 0.3 * 0.3) / 2));
  CHECK(misfit_between(by_waveform, two_waves(-100, 6), observed).value == Approx(0.2 * std::sqrt(M_PI / 2)));
}

TEST_CASE("the band-pass has Butterworth's gain, twice, and shifts no phase") {
  constexpr double dt = 0.02;
  const auto warped = [](double frequency) { return std::tan(std::numbers::pi * frequency * dt); };
  for (const double frequency : {0.2, 0.5, 1.0, 2.0, 3.0, 10.0}) {
    const auto wave_at = [&](int i) { return std::sin(2 * std::numbers::pi * frequency * dt * i + 1); };
    std::vector<double> wave(6000);
    for (int i = 0; i < 6000; ++i) wave[i] = wave_at(i);
    band_pass(wave, dt, {0.5, 2});
    const double w = warped(frequency);
    const double gain =
        1 / (1 + std::pow((w * w - warped(0.5) * warped(2)) / (w * (warped(2) - warped(0.5))), 8));
    for (const int i : {3000, 3007}) CHECK(std::abs(wave[i] - gain * wave_at(i)) < 1e-9);
  }
}

TEST_CASE("the true model fits best in a band, whether the data are raw or filtered already") {
  const FrequencyBand band{0.8, 3};
  const Seismogram truth = pulse(4, 0.2);
  Observation filtered{truth};
  band_pass(filtered.trace.samples, truth.interval, band);
  const double size = misfit_between(by_waveform, pulse(1e3, 1), filtered).value;
  CHECK(misfit_between({.band = band}, truth, {truth}).value < 1e-20 * size);
  CHECK(misfit_between({.band = band, .observed_is_filtered = true}, truth, filtered).value < 1e-20 * size);
  // Nothing but the filter's own gain is lost of a wrong one.
  CHECK(misfit_between({.band = band}, pulse(1e3, 1), {truth}).value / size == Approx(1));
}

TEST_CASE("the adjoint source is the misfit's derivative, through every filter, window and weight") {
  const auto wave = [](double centre, double width) {
    return [=](double time) { return bell(time, centre, width) + 0.3 * std::sin(3 * (time - centre)); };
  };
  const Seismogram change = sampled([](double time) { return std::cos(7 * time) + time / 8; });
  for (int choices = 0; choices < 36; ++choices) {
    INFO("choices ", choices);
    const MisfitOptions options{.kind = static_cast<MisfitKind>(choices % 3),
                                .band = choices >= 12 ? std::optional(FrequencyBand{0.3, 2}) : std::nullopt,
                                .observed_is_filtered = choices >= 24};
    Observation observed{.trace = sampled(wave(4, 0.5), 0.013, 0.7),
                         .has_static_part = (choices / 3 & 1) != 0};
    if ((choices / 3 & 2) != 0) observed.windows = {{2, 6, 3}, {3, 100, 0.5}};
    const auto misfit_at = [&](double amount) {
      Seismogram synthetic = sampled(wave(4.307, 0.7));
      for (std::size_t i = 0; i < change.samples.size(); ++i)
        synthetic.samples[i] += amount * change.samples[i];
      return misfit_between(options, synthetic, observed);
    };
    const Seismogram source = misfit_at(0).adjoint_sources.at(0);
    const double slope = source.interval * std::inner_product(source.samples.begin(), source.samples.end(),
                                                              change.samples.begin(), 0.0);
    CHECK((misfit_at(1e-6).value - misfit_at(-1e-6).value) / 2e-6 / slope == Approx(1));
  }
}

TEST_CASE_FIXTURE(ObservedFolder, "SAC files are read by their headers") {
  constexpr int scale = 3, o = 7, cmpaz = 57, cmpinc = 58, nzsec = 74, idep = 86;
  const Seismogram trace = pulse(3, 0.5);
  SUBCASE("as a run writes them, in either byte order") {
    std::string bytes = sac_of(trace);
    write("anything.SAC", bytes);
    check_holds_pulse(1, 3);
    for (std::size_t i = 0; i < bytes.size(); i += 4) {
      if (i < 440 || i >= 632) std::reverse(&bytes[i], &bytes[i] + 4);
    }
    write("anything.SAC", bytes);
    check_holds_pulse(1, 3);
  }
  SUBCASE("in nanometres, with a later reference time") {
    write("a.sac", sac_of(trace, {{scale, bits_of(-12345)}, {nzsec, 18}}));
    check_holds_pulse(1e-9, 4);
  }
  SUBCASE("without a quantity") {
    write("a.sac", sac_of(trace, {{idep, 5}}));
    check_holds_pulse(1, 3);
    simulation.settings.quantities = {Quantity::displacement, Quantity::velocity};
    check_error([&] { read(); }, {"a.sac", "does not say whether"});
  }
  SUBCASE("with a dip for the inclination") {
    write("a.sac", sac_of(trace, {{cmpinc, bits_of(-90)}}).replace(600, 3, "BHZ"));
    check_holds_pulse(1, 3);
    write("a.sac", sac_of(trace, {{cmpinc, bits_of(90)}}).replace(600, 3, "BHZ"));
    check_error([&] { read(); }, {"a.sac", "rotate"});
  }
  SUBCASE("with a warning if nothing tells the time of the source") {
    write("a.sac", sac_of(trace, {{o, bits_of(-12345)}}));
    CHECK(warnings().empty());
    simulation.origin_time.reset();
    CHECK(holds(warnings(), "a.sac' has no origin time"));
  }
  SUBCASE("or refused") {
    const auto check_refused = [&](const std::string& bytes, std::string_view cause) {
      write("a.sac", bytes);
      check_error([&] { read(); }, {"a.sac", cause});
    };
    check_refused(sac_of(trace, {{cmpaz, bits_of(37)}}), "rotate");
    check_refused(sac_of(trace).replace(600, 3, "BH1"), "rotate");
    check_refused(sac_of(trace, {{nzsec, 40}}), "outside the run's");
    check_refused(sac_of(trace, {{200, bits_of(NAN)}}), "sample 43 is nan");
    check_refused(sac_of(trace).substr(0, 1000), "cut short");
    check_refused("0.02 1.5\n", "not a binary SAC file");
    write("b.sac", sac_of(trace));
    check_refused(sac_of(trace), "keep one");
  }
}

TEST_CASE_FIXTURE(ObservedFolder,
                  "data that are sampled more finely than the run lose what would be aliased") {
  const auto with_hum = [](double time) {
    return bell(time, 3, 0.5) + std::sin(2 * std::numbers::pi * 50.5 * time);
  };
  write("XX.A.HXE.semv", format_text(sampled(with_hum, 0.004)));
  check_holds_pulse(1, 3);
}

TEST_CASE_FIXTURE(ObservedFolder, "no seismogram is passed over in silence for the end of its name") {
  write("XX.A.BXX.semv", format_text(pulse(3, 0.5)));
  write("XX.A.BXX.semv.xz", "The plain file counts.");
  check_holds_pulse(1, 3);
  write("XX.B.BXZ.semv.txt", "");
  CHECK(holds(warnings(), "XX.B.BXZ.semv.txt' and any like it are not read"));
  write("XX.B.BXZ.semv.xz", "This one is opened.");
  check_error([&] { read(); }, {"XX.B.BXZ.semv.xz", "not an xz file"});
}

TEST_CASE("one station in another unit is refused, unless the waves have not reached it") {
  const auto check_with = [](MisfitKind kind, double synthetic_height, double observed_height) {
    const auto at_second_station = [](double height) {
      Seismogram trace = sampled([=](double time) { return height * bell(time, 3, 0.5); });
      trace.station = 1;
      return trace;
    };
    const std::array synthetic{pulse(3, 0.5), at_second_station(synthetic_height)};
    const std::array<Observation, 2> observed{
        {{pulse(3.1, 0.5)}, {at_second_station(observed_height), "B.sac"}}};
    checked_adjoint_sources({kind}, measure_misfit({kind}, synthetic, observed), alone());
  };
  check_error([&] { check_with(MisfitKind::waveform, 0.1, 1e-10); }, {"B.sac", "fainter", "nanometres"});
  CHECK_NOTHROW(check_with(MisfitKind::waveform, 1e-5, 1e-14));
  CHECK_NOTHROW(check_with(MisfitKind::travel_time, 0.1, 1e-10));
}

TEST_CASE_FIXTURE(ObservedFolder, "a file of windows names stations or seismograms") {
  for (const std::string name : {"A.BXX", "A.BXZ", "B.BXX", "B.HXZ"})
    write("XX." + name + ".semv", format_text(pulse(3, 0.5)));
  const auto with_windows = [&](std::string_view rows) {
    std::vector<Observation> observed = read();
    read_windows(write("windows.txt", rows), simulation, survey, observed);
    return observed;
  };
  const std::vector<Observation> observed =
      with_windows("# P and S\r\nXX.A 1 3\r\n*.?XZ, 4, 6.5, 2\r\nXX.B.BXX 0 8 0\r\n");
  REQUIRE(observed.size() == 3);
  CHECK(observed[0].windows == std::vector<Window>{{1, 3, 1}});
  CHECK(observed[1].windows == std::vector<Window>{{1, 3, 1}, {4, 6.5, 2}});
  CHECK(observed[2].windows == std::vector<Window>{{4, 6.5, 2}});
  check_error([&] { with_windows("XX.A 1 3\nXX.C 1 3\n"); }, {"windows.txt:2", "names none"});
  check_error([&] { with_windows("XX.A 9 12\n"); }, {"windows.txt:1", "fewer than 10 steps"});
  check_error([&] { with_windows("XX.A 1 3 -1\n"); }, {"negative"});
  check_error([&] { with_windows("* 1 3 0\n"); }, {"no row"});
}

TEST_CASE_FIXTURE(ExampleRun, "a gradient of accelerations is at rest at the true model, from text or SAC") {
  edit("Par_file", "SAVE_SEISMOGRAMS_ACCELERATION   = .false.", "SAVE_SEISMOGRAMS_ACCELERATION = T");
  succeed(run("data", {"--order", "2"}));
  const auto gradient = [&](const std::string& data, Words more) {
    more.insert(more.end(), {"--order", "2", "--set", "NSTEP=300", "--observed", out(data)});
    return sem_command({"gradient", path(), "--device", "serial"}, more);
  };
  const Words measure{"--band", "0.3", "1", "--windows", write("windows.txt", "EX.S?.*.sema -1 2 3\n")};
  const double from_text = printed_misfit(succeed(gradient("data", measure)));
  const double from_sac = printed_misfit(succeed(gradient("data/sac", measure)));
  CHECK(holds(succeed(gradient("data", {})).errors, "every adjoint source is zero"));
  edit("CMTSOLUTION", "e22", "e23");
  // The residual is now nine times the data, and floats round those by 2^-24 at most.
  const double energy = printed_misfit(succeed(gradient("data", measure))) / 81;
  CHECK(from_text < 0x1p-48 * energy);
  CHECK(from_sac < 0x1p-48 * energy);

  check_failure(gradient("data", {"--band", "5", "1"}), {"--band", "rising frequencies"});
  check_failure(gradient("data", {"--window", "-9", "-3"}), {"--window", "fewer than 10 steps"});
  edit("CMTSOLUTION", "e23", "e13");
  check_failure(gradient("data", {}), {"1e+09 times the size", "SI units"});
}
