#include "common/svg.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

#include "common/printable.hpp"

namespace sennit::app {
namespace {

std::string tick_label(double value) { return fmt::format("{:.7g}", value); }

}  // namespace

std::string escaped(std::string_view words) {
  std::string result;
  for (const char c : printable(words)) {
    switch (c) {
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '&': result += "&amp;"; break;
      default: result += c;
    }
  }
  return result;
}

double Scale::operator()(double value) const {
  // Halving keeps the difference of the largest doubles finite.
  return std::lerp(first, last, high == low ? 0.5 : (value / 2 - low / 2) / (high / 2 - low / 2));
}

std::vector<double> Scale::ticks(double spacing) const {
  const double intervals = std::max(2.0, std::abs(last - first) / spacing);
  const double least_step = high / intervals - low / intervals;
  if (!std::isnormal(least_step) || least_step < 0) return {low};
  const double power = std::pow(10.0, std::floor(std::log10(least_step)));
  const double ratio = least_step / power;
  const double step = power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);

  constexpr double rounding = 1e-9;
  std::vector<double> values;
  for (int i = 0; i <= intervals; ++i) {
    const double multiple = std::ceil(low / step - rounding) + i;
    if (multiple <= high / step + rounding) values.push_back(multiple * step);
  }
  return values;
}

Svg::Svg(double width, double height)
    : text_(fmt::format("<svg xmlns='http://www.w3.org/2000/svg' width='{0:.0f}' height='{1:.0f}' "
                        "viewBox='0 0 {0:.0f} {1:.0f}' font-family='Helvetica, Arial, sans-serif'>\n",
                        width, height)) {
  rectangle({0, 0}, {width, height}, "white");
}

void Svg::rectangle(Pixel corner, Pixel opposite, std::string_view fill) {
  text_ += fmt::format("<rect x='{:.2f}' y='{:.2f}' width='{:.2f}' height='{:.2f}' fill='{}'/>\n",
                       std::min(corner.x, opposite.x), std::min(corner.y, opposite.y),
                       std::abs(opposite.x - corner.x), std::abs(opposite.y - corner.y), fill);
}

void Svg::line(Pixel from, Pixel to, const Stroke& stroke) { polyline(std::array{from, to}, stroke); }

void Svg::polyline(std::span<const Pixel> points, const Stroke& stroke) {
  text_ += fmt::format("<polyline fill='none' stroke='{}' stroke-width='{}' stroke-linejoin='round'{}",
                       stroke.colour, stroke.width, stroke.dashed ? " stroke-dasharray='4 3'" : "");
  append_points(points);
}

void Svg::polygon(std::span<const Pixel> points, std::string_view fill) {
  text_ += fmt::format("<polygon fill='{}'", fill);
  append_points(points);
}

void Svg::append_points(std::span<const Pixel> points) {
  text_ += " points='";
  for (const Pixel point : points)
    fmt::format_to(std::back_inserter(text_), "{:.1f},{:.1f} ", point.x, point.y);
  text_ += "'/>\n";
}

void Svg::text(Pixel baseline, std::string_view words, const Font& font) {
  text_ += fmt::format(
      "<text transform='translate({:.1f} {:.1f}){}' font-size='{}' text-anchor='{}' fill='{}'{}>{}</text>\n",
      baseline.x, baseline.y, font.upward ? " rotate(-90)" : "", font.size, font.anchor, font.colour,
      font.bold ? " font-weight='bold'" : "", escaped(words));
}

void Svg::x_axis(const Scale& scale, double y, std::string_view title) {
  line({scale.first, y}, {scale.last, y});
  for (const double value : scale.ticks(45)) {
    line({scale(value), y}, {scale(value), y + 4});
    text({scale(value), y + 17}, tick_label(value), {.size = 11, .anchor = "middle"});
  }
  text({(scale.first + scale.last) / 2, y + 34}, title, {.anchor = "middle"});
}

void Svg::y_axis(const Scale& scale, double x, std::string_view title) {
  line({x, scale.first}, {x, scale.last});
  for (const double value : scale.ticks(35)) {
    line({x - 4, scale(value)}, {x, scale(value)});
    text({x - 7, scale(value) + 4}, tick_label(value), {.size = 11, .anchor = "end"});
  }
  text({x - 52, (scale.first + scale.last) / 2}, title, {.anchor = "middle", .upward = true});
}

}  // namespace sennit::app
