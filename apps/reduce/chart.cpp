#include "reduce/chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "common/svg.hpp"
#include "table/cells/text.hpp"

namespace sennit::app {
namespace {

constexpr double page_width = 820;
constexpr double left_edge = 80;
constexpr double right_edge = page_width - 30;

std::uint64_t tallest(const Chart::Panel& panel) {
  return std::accumulate(panel.counts.begin(), panel.counts.end(), std::uint64_t(1),
                         [](auto a, auto b) { return std::max(a, b); });
}

/// A bin that is not empty always shows.
std::string bar(std::uint64_t count, std::uint64_t most) {
  constexpr int width = 50;
  constexpr std::array parts = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const int eighths =
      std::max(int(std::lround(8.0 * width * double(count) / double(most))), count > 0 ? 1 : 0);
  std::string text = count > 0 ? " " : "";
  for (int i = 0; i < eighths / 8; ++i) text += "█";
  return text + parts[eighths % 8];
}

/// Labels as many edges as fit side by side.
void label_edges(Svg& svg, const Chart& chart, double y) {
  const std::size_t bins = chart.edges.size() - 1;
  const Scale x{0, double(bins), left_edge, right_edge};
  const double room = 7.0 * double(chart.edges.front().size()) + 20;
  const auto step = std::size_t(std::ceil(room / (x(1) - x(0))));
  svg.line({left_edge, y}, {right_edge, y});
  for (std::size_t edge = 0; edge < bins; edge += step) {
    const double at = x(double(edge) + (chart.one_value_a_bin ? 0.5 : 0));
    if (at + room / 2 > page_width + 10) break;
    svg.line({at, y}, {at, y + 4});
    svg.text({at, y + 17}, chart.edges[edge], {.size = 11, .anchor = "middle"});
  }
  svg.text({(left_edge + right_edge) / 2, y + 35}, chart.column, {.anchor = "middle"});
}

void draw_panel(Svg& svg, const Chart& chart, const Chart::Panel& panel, double top, double bottom) {
  const Scale x{0, double(panel.counts.size()), left_edge, right_edge};
  const Scale y{0, double(tallest(panel)), bottom, top};
  for (const double tick : y.ticks(35))
    svg.line({left_edge, y(tick)}, {right_edge, y(tick)}, {.colour = "#e4e4e4"});
  const double gap = x(1) - x(0) > 4 ? 0.5 : 0;
  for (std::size_t bin = 0; bin < panel.counts.size(); ++bin)
    if (panel.counts[bin] > 0)
      svg.rectangle({x(double(bin)) + gap, std::min(y(double(panel.counts[bin])), bottom - 1.5)},
                    {x(double(bin + 1)) - gap, bottom}, "#3b76af");
  svg.y_axis(y, left_edge, "rows");
  if (chart.axis)
    svg.x_axis({chart.axis->low, chart.axis->high, left_edge, right_edge}, bottom, chart.column);
  else if (!panel.counts.empty())
    label_edges(svg, chart, bottom);
  const std::uint64_t rows = std::accumulate(panel.counts.begin(), panel.counts.end(), std::uint64_t(0));
  svg.text({left_edge, top - 12},
           fmt::format("{}: {} rows", panel.title.empty() ? chart.column : panel.title, rows),
           {.size = 14, .bold = true});
}

}  // namespace

std::string draw_in_terminal(const Chart& chart) {
  std::size_t width = 0;
  for (const std::string& edge : chart.edges) width = std::max(width, edge.size());
  std::string text;
  for (const Chart::Panel& panel : chart.panels) {
    text += fmt::format("{}{}{}\n", text.empty() ? "" : "\n", printable(chart.column),
                        panel.title.empty() ? "" : ", " + printable(panel.title));
    const std::uint64_t most = tallest(panel);
    for (std::size_t bin = 0; bin < panel.counts.size(); ++bin) {
      text += fmt::format("{:>{}}", chart.edges[bin], width);
      if (!chart.one_value_a_bin) text += fmt::format(" to {:>{}}", chart.edges[bin + 1], width);
      text += fmt::format("  {:>{}}{}\n", panel.counts[bin], std::to_string(most).size(),
                          bar(panel.counts[bin], most));
    }
  }
  return text;
}

std::string draw_as_svg(const Chart& chart) {
  constexpr std::size_t most_panels = 50;
  if (chart.panels.size() > most_panels)
    throw std::runtime_error(
        fmt::format("there are {} groups, and a picture holds {}; choose some with --where",
                    chart.panels.size(), most_panels));
  const double height = chart.panels.size() > 1 ? 220 : 420;
  Svg svg(page_width, height * double(std::max<std::size_t>(chart.panels.size(), 1)));
  for (std::size_t i = 0; i < chart.panels.size(); ++i)
    draw_panel(svg, chart, chart.panels[i], height * double(i) + 40, height * double(i + 1) - 50);
  return svg.document();
}

}  // namespace sennit::app
