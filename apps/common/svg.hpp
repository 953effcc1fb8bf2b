#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sennit::app {

/// `words` as the content of an element of SVG or HTML.
std::string escaped(std::string_view words);

/// Maps data from `low` to `high` onto pixels from `first` to `last`.
struct Scale {
  double low = 0;
  double high = 1;
  double first = 0;
  double last = 1;

  double operator()(double value) const;
  /// Round values in the range, about `spacing` pixels apart or more.
  std::vector<double> ticks(double spacing) const;
};

struct Pixel {
  double x = 0;
  double y = 0;  ///< Downward.
};

struct Stroke {
  std::string_view colour = "#222";
  double width = 1;
  bool dashed = false;
};

struct Font {
  double size = 12;
  std::string_view anchor = "start";  ///< "start", "middle" or "end"
  std::string_view colour = "#222";
  bool bold = false;
  bool upward = false;  ///< Turned to read from the bottom to the top.
};

/// A chart on a white page, drawn in order.
class Svg {
public:
  Svg(double width, double height);

  void rectangle(Pixel corner, Pixel opposite, std::string_view fill);
  void line(Pixel from, Pixel to, const Stroke& stroke = {});
  void polyline(std::span<const Pixel> points, const Stroke& stroke = {});
  void polygon(std::span<const Pixel> points, std::string_view fill);
  /// Any text is safe: markup is escaped.
  void text(Pixel baseline, std::string_view words, const Font& font = {});

  /// A horizontal axis at height `y`, with its ticks and title below; it needs 40 pixels.
  void x_axis(const Scale& scale, double y, std::string_view title);
  /// A vertical axis at `x`, with its ticks and title to the left; it needs 65 pixels.
  void y_axis(const Scale& scale, double x, std::string_view title);

  std::string document() const { return text_ + "</svg>\n"; }

private:
  void append_points(std::span<const Pixel> points);

  std::string text_;
};

}  // namespace sennit::app
