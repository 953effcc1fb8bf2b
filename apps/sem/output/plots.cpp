#include "sem/output/plots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "common/svg.hpp"
#include "sem/output/trace.hpp"

namespace sennit::sem {
namespace {

using app::Pixel;
using app::Scale;
using app::Svg;

constexpr double left_margin = 75;
constexpr double panels_width = 1020;
constexpr double panel_gap = 24;
constexpr double labels_left = left_margin + panels_width - panel_gap + 10;
constexpr double page_width = labels_left + 165;

constexpr std::string_view ink = "#1f4e8c";
constexpr std::string_view accent = "#d1495b";
constexpr std::string_view faint = "#777";

/// The time axis of the panel in `column`, when `columns` panels share the page.
Scale time_scale(const Seismogram& trace, std::size_t column, std::size_t columns) {
  const double pitch = panels_width / static_cast<double>(columns);
  const double left = left_margin + static_cast<double>(column) * pitch;
  return {trace.start, trace.end(), left, left + pitch - panel_gap};
}

double peak_of(const Seismogram& trace) {
  double peak = 0;
  for (const double value : trace.samples) peak = std::max(peak, std::abs(value));
  return peak;
}

/// Values up to `peak` reach `reach` pixels above and below `baseline`.
Scale amplitude_scale(double peak, double baseline, double reach) {
  return {-peak, peak, baseline + reach, baseline - reach};
}

/// Of the samples in each pixel only the least and the greatest are drawn, which looks the same.
void draw_trace(Svg& svg, const Seismogram& trace, const Scale& time, const Scale& amplitude,
                const app::Stroke& stroke) {
  const auto& samples = trace.samples;
  const auto per_pixel =
      1 + static_cast<std::ptrdiff_t>(static_cast<double>(samples.size()) / (time.last - time.first));
  std::vector<Pixel> points;
  auto add = [&](auto sample) {
    points.push_back({time(trace.time_of(sample - samples.begin())), amplitude(*sample)});
  };
  for (auto first = samples.begin(); first != samples.end();) {
    const auto last = first + std::min(per_pixel, samples.end() - first);
    const auto [least, greatest] = std::minmax_element(first, last);
    add(std::min(least, greatest));
    if (least != greatest) add(std::max(least, greatest));
    first = last;
  }
  svg.polyline(points, stroke);
}

/// The components of one quantity at one station.
struct Row {
  double kilometres = 0;
  std::vector<const Seismogram*> traces{};
};

/// The rows to draw for a quantity, the nearest first.
std::vector<Row> choose_rows(std::span<const Seismogram> seismograms, Quantity quantity,
                             std::span<const double> distances) {
  std::map<std::pair<double, std::size_t>, Row> by_distance;
  for (const Seismogram& trace : seismograms) {
    if (trace.quantity != quantity) continue;
    Row& row = by_distance[{distances[trace.station], trace.station}];
    row.kilometres = distances[trace.station] / 1000;
    row.traces.push_back(&trace);
  }
  const std::size_t every = (by_distance.size() + plotted_station_limit - 1) / plotted_station_limit;
  std::vector<Row> rows;
  std::size_t index = 0;
  for (auto& entry : by_distance)
    if (index++ % every == 0) rows.push_back(std::move(entry.second));
  return rows;
}

constexpr double section_heading = 58;
constexpr double section_footing = 50;

double section_height(const std::vector<Row>& rows) {
  return section_heading + std::max(360.0, 18.0 * static_cast<double>(rows.size())) + section_footing;
}

void draw_section(Svg& svg, const std::vector<Row>& rows, const Case& simulation, double page_top) {
  const double top = page_top + section_heading;
  const double bottom = page_top + section_height(rows) - section_footing;
  const double reach = std::max(14.0, 0.75 * (bottom - top) / static_cast<double>(rows.size() + 1));
  const double span = std::max(rows.back().kilometres - rows.front().kilometres, 1e-3);
  const double margin = span * reach / (bottom - top - 2 * reach);
  const double middle = std::midpoint(rows.front().kilometres, rows.back().kilometres);
  const Scale distance{middle - span / 2 - margin, middle + span / 2 + margin, bottom, top};

  const auto& first = rows.front().traces;
  const Quantity quantity = first[0]->quantity;
  svg.text({left_margin, page_top + 24}, fmt::format("{}, scaled by station", name_of(quantity)),
           {.size = 15, .bold = true});
  svg.text({labels_left, top - 8}, "station and peak", {.colour = faint});
  svg.y_axis(distance, left_margin - 6, "distance from the source (km)");
  for (std::size_t column = 0; column < first.size(); ++column) {
    const Scale time = time_scale(*first[column], column, first.size());
    svg.x_axis(time, bottom + 4, "time (s)");
    svg.text({std::midpoint(time.first, time.last), top - 8}, channel_of(*first[column], simulation.settings),
             {.anchor = "middle"});
  }

  double label_y = HUGE_VAL;
  for (const Row& row : rows) {
    double peak = 0;
    for (const Seismogram* trace : row.traces) peak = std::max(peak, peak_of(*trace));
    const double y = distance(row.kilometres);
    for (std::size_t column = 0; column < row.traces.size(); ++column) {
      const Seismogram& trace = *row.traces[column];
      draw_trace(svg, trace, time_scale(trace, column, row.traces.size()), amplitude_scale(peak, y, reach),
                 {.colour = ink});
    }
    label_y = std::min(y, label_y - 12);  // Neighbours push a label upward.
    const Station& station = simulation.stations[row.traces[0]->station];
    if (label_y < top + 4) continue;
    svg.text({labels_left, label_y + 4},
             fmt::format("{}.{}, {:.2g} {}", station.network, station.name, peak, unit_of(quantity)),
             {.size = 11});
  }
}

constexpr double overlay_heading = 45;
constexpr double overlay_height = 140;

void draw_overlay(Svg& svg, const StationMisfit& entry, double top) {
  constexpr double reach = 42;
  double peak = 0;
  for (const TracePair& pair : entry.pairs)
    peak = std::max({peak, peak_of(pair.run), peak_of(pair.reference)});
  const Scale amplitude = amplitude_scale(peak, top + reach + 8, reach);

  for (std::size_t column = 0; column < entry.pairs.size(); ++column) {
    const TracePair& pair = entry.pairs[column];
    const Scale time = time_scale(pair.reference, column, entry.pairs.size());
    Seismogram difference = pair.run;
    for (std::size_t i = 0; i < difference.samples.size(); ++i)
      difference.samples[i] -= pair.reference.samples[i];
    draw_trace(svg, difference, time, amplitude, {.colour = accent});
    draw_trace(svg, pair.reference, time, amplitude, {.colour = "#b9b9b9", .width = 3.5});
    draw_trace(svg, pair.run, time, amplitude, {.colour = ink});
    svg.text({time.first, top + 14}, {&pair.component, 1}, {.colour = faint});
    svg.x_axis(time, amplitude.first + 4, "time (s)");
  }
  svg.text({labels_left, top + 30}, entry.station, {.bold = true});
  svg.text({labels_left, top + 46}, name_of(entry.quantity));
  svg.text({labels_left, top + 62}, fmt::format("peak {:.2g} {}", peak, unit_of(entry.quantity)));
  svg.text({labels_left, top + 78}, fmt::format("misfit {:.2e}", entry.misfit));
}

}  // namespace

std::string draw_record_section(std::span<const Seismogram> seismograms, const Case& simulation,
                                std::span<const double> distances) {
  std::vector<std::vector<Row>> sections;
  double height = 0;
  for (const Quantity quantity : all_quantities) {
    std::vector<Row> rows = choose_rows(seismograms, quantity, distances);
    if (rows.empty()) continue;
    height += section_height(rows);
    sections.push_back(std::move(rows));
  }
  Svg svg(page_width, height);
  double top = 0;
  for (const std::vector<Row>& rows : sections) {
    draw_section(svg, rows, simulation, top);
    top += section_height(rows);
  }
  return svg.document();
}

std::string draw_overlays(const Comparison& comparison) {
  std::vector<const StationMisfit*> drawn;
  drawn.reserve(comparison.misfits.size());
  for (const StationMisfit& entry : comparison.misfits) drawn.push_back(&entry);
  std::stable_sort(drawn.begin(), drawn.end(), [](auto* a, auto* b) { return a->misfit > b->misfit; });
  drawn.resize(std::min(drawn.size(), plotted_station_limit));

  Svg svg(page_width, overlay_heading + overlay_height * static_cast<double>(drawn.size()));
  svg.text({left_margin, 26}, "run", {.size = 14, .colour = ink, .bold = true});
  svg.text({left_margin + 45, 26}, "reference", {.size = 14, .colour = "#999", .bold = true});
  svg.text({left_margin + 135, 26}, "difference", {.size = 14, .colour = accent, .bold = true});
  svg.text({left_margin + 240, 26},
           fmt::format("{} of {}, the largest misfit first", drawn.size(), comparison.misfits.size()),
           {.colour = faint});
  double top = overlay_heading;
  for (const StationMisfit* entry : drawn) {
    draw_overlay(svg, *entry, top);
    top += overlay_height;
  }
  return svg.document();
}

}  // namespace sennit::sem
