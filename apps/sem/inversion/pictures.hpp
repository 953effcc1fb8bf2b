#pragma once

#include <span>
#include <string>

#include "common/svg.hpp"
#include "sem/inversion/history.hpp"
#include "sennit/kernels/gll.hpp"

namespace sennit::sem {

/// An SVG of the misfit against the iteration, with a line for each stage.
std::string draw_misfits(std::span<const IterationRecord> records);

/// A level cut through a mesh, and two upright ones.
class Slices {
public:
  /// All ranks of the mesh call this and the next.
  Slices(const Mesh& mesh, const ModelSpace& space, int order);

  /// An SVG of a model's change from the start, with a row for each unknown.
  std::string draw(const Field& x, std::string_view title) const;

private:
  struct Cut {
    std::string title;
    int across = 0;  ///< The axes of the picture.
    int up = 0;
    std::vector<Placement> pixels{};  ///< Row by row, from below.
  };

  void draw_cut(app::Svg& svg, const Cut& cut, app::Pixel corner, std::span<const float> values,
                double peak) const;
  /// Zero on a rank that does not own the place.
  double value_at(const Placement& place, std::span<const float> values) const;

  const ModelSpace& space_;
  GllBasis basis_;
  Bounds bounds_;
  std::vector<Cut> cuts_;
};

}  // namespace sennit::sem
