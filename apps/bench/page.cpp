#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "bench/results.hpp"
#include "common/svg.hpp"

namespace sennit::app {
namespace {

constexpr double chart_width = 520;
constexpr double bar_pitch = 22;

std::string_view device_colour(std::size_t device) {
  constexpr std::array colours{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"};
  return colours[device % colours.size()];
}

/// Each bar is the device's share of its own memory limit; for launches, of the fastest device's rate.
std::string work_chart(const BenchResults& results, const std::string& work,
                       const std::vector<std::string>& devices) {
  double fastest = 0;
  for (const BenchResult& result : results)
    fastest = std::max(fastest, result.work == work ? result.rate : 0);
  const Scale share{0, 1, 80, 330};
  Svg chart(chart_width, bar_pitch * static_cast<double>(devices.size() + 2));
  chart.text({0, 16}, work, {.size = 14, .bold = true});
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const double top = bar_pitch * static_cast<double>(i + 1) + 4;
    const BenchResult* result = find_result(results, work, devices[i]);
    chart.text({share(0) - 8, top + 13}, devices[i], {.anchor = "end"});
    chart.rectangle({share(0), top}, {share(1), top + 16}, "#eee");
    if (result == nullptr) continue;
    const bool has_share = result->memory_share > 0;
    chart.rectangle(
        {share(0), top},
        {share(std::min(has_share ? result->memory_share : result->rate / fastest, 1.0)), top + 16},
        device_colour(i));
    chart.text({share(1) + 8, top + 13},
               rate_text(*result) + (has_share ? fmt::format(", {:.0f}%", 100 * result->memory_share) : ""));
  }
  return chart.document();
}

std::string device_legend(const BenchResults& results, const std::vector<std::string>& devices) {
  Svg legend(2 * chart_width, bar_pitch * static_cast<double>(devices.size() + 1));
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const auto result = std::find_if(results.begin(), results.end(),
                                     [&](const BenchResult& r) { return r.device == devices[i]; });
    const double top = bar_pitch * static_cast<double>(i);
    legend.rectangle({0, top}, {16, top + 16}, device_colour(i));
    legend.text({24, top + 13}, fmt::format("{}: {}", result->device, result->model));
  }
  return legend.document();
}

}  // namespace

std::string results_page(const BenchResults& results) {
  const std::vector<std::string> devices = distinct(results, &BenchResult::device);
  std::string charts;
  for (const std::string& work : distinct(results, &BenchResult::work))
    charts += work_chart(results, work, devices);
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<title>sennit bench</title>
<body style="font-family: sans-serif; max-width: 1100px; margin: 2em auto">
<h1>The same kernels on each device</h1>
<p>A full bar is that device's memory limit, as measured by copy and triad. Launches are drawn against the fastest.</p>
<div>{}</div>
{}</body>
</html>
)",
                     device_legend(results, devices), charts);
}

}  // namespace sennit::app
