#pragma once

#include <limits>

#include "sem/case/case.hpp"
#include "sem/geometry/box_tree.hpp"
#include "sem/geometry/place.hpp"
#include "sem/geometry/shape.hpp"

namespace sennit::sem {

/// Places points in a mesh.
class Locator {
public:
  explicit Locator(const Mesh& mesh, Locate rules = Locate::exact);

  /// The element that holds `target`, the lowest-numbered on a tie, or else the nearest place in the mesh.
  /// It sees only the elements that are held here, and may be called from many threads.
  Placement place(const Point& target) const;

  /// The same in the whole mesh. All ranks call this and the next with the same points.
  std::vector<Placement> place_all(std::span<const Point> targets) const;
  /// The points that `positions` mean, a depth being measured from the top of the mesh.
  std::vector<Point> resolve_all(std::span<const Position> positions) const;

private:
  /// What one rank has found. Of those whose gap is the least to within their tolerance, the first in `order`
  /// is the best.
  template <class T>
  struct Find {
    T value{};
    double gap = std::numeric_limits<double>::max();
    double tolerance = 0;
    double order = 0;
  };

  template <class T>
  std::vector<T> best_of_ranks(std::span<const Find<T>> finds) const;
  Find<Placement> nearest_place(const Point& target) const;
  Find<double> top_at(const Position& position) const;
  /// The highest place where a vertical line meets the top faces, or else the nearest edge of those.
  Find<double> surface_height(double x, double y) const;
  /// Averages four nearby points of the top surface. On a slope this is metres away from the surface itself,
  /// but it is where SPECFEM3D measures depths from.
  Find<double> specfem_surface_height(double x, double y) const;

  const Mesh& mesh_;
  Locate rules_;
  GllBasis surface_basis_{4};  ///< Whatever the order of the run, so that the order does not move a station.
  BoxTree elements_;
  BoxTree top_faces_;
};

}  // namespace sennit::sem
