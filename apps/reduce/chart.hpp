#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sennit::app {

/// Histograms of one column over the same bins, one for each group, ready to draw.
struct Chart {
  struct Panel {
    std::string title;  ///< empty if there are no groups
    std::vector<std::uint64_t> counts;
  };
  struct Axis {
    double low = 0;
    double high = 0;
  };

  std::string column;
  std::vector<std::string> edges;  ///< one more than there are bins
  std::optional<Axis> axis;        ///< absent for dates and times, whose edges serve as labels
  bool one_value_a_bin = false;
  std::vector<Panel> panels;
};

/// A row of text for each bin, with a bar in eighths of a character.
std::string draw_in_terminal(const Chart& chart);
/// Throws if there are too many panels for one picture.
std::string draw_as_svg(const Chart& chart);

}  // namespace sennit::app
