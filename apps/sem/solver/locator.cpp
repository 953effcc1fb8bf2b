#include "sem/solver/locator.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <utility>

#include "sem/solver/parallel.hpp"

namespace sennit::sem {
namespace {

constexpr double far_away = std::numeric_limits<double>::max();
/// How far a reference coordinate may reach, a little beyond the element.
constexpr double reach = 1.01;
/// Lengths closer than this share of an element's size are equal, for mesh files have few digits.
constexpr double tie = 1e-7;

std::vector<Bounds> element_boxes(const Mesh& mesh) {
  // A curved element can bulge beyond its nodes.
  const double margin = mesh.nodes_per_edge == 2 ? reach - 1 : 0.25;
  std::vector<Bounds> boxes(mesh.element_count());
  parallel_for(boxes.size(), [&](std::size_t element) {
    const Bounds box = box_around(mesh, mesh.nodes_of(element));
    const Point extra = margin * (box.high - box.low);
    boxes[element] = {box.low - extra, box.high + extra};
  });
  return boxes;
}

/// The top faces as seen from above.
std::vector<Bounds> top_face_boxes(const Mesh& mesh) {
  std::vector<Bounds> boxes;
  boxes.reserve(mesh.top_faces.size());
  for (const Face face : mesh.top_faces) {
    boxes.push_back(box_around(mesh, mesh.corners_of(face)));
    boxes.back().low[2] = boxes.back().high[2] = 0;
  }
  return boxes;
}

Point clamped(Point reference, double limit) {
  for (double& coordinate : reference) coordinate = std::clamp(coordinate, -limit, limit);
  return reference;
}

/// Newton's method for the reference coordinates of `target`.
Point invert(const Shape& shape, const Point& target) {
  constexpr int most_steps = 20;
  Point reference{};
  for (int step = 0; step < most_steps; ++step) {
    const Frame frame = shape.at(reference);
    const Point miss = 1 / frame.jacobian() * (target - frame.position);
    const Point move{dot(frame.cofactor(0), miss), dot(frame.cofactor(1), miss),
                     dot(frame.cofactor(2), miss)};
    if (!std::isfinite(length(move))) break;
    const Point previous = std::exchange(reference, clamped(reference + move, reach));
    if (length(reference - previous) < 1e-13) break;
  }
  return reference;
}

/// In single precision, as in SPECFEM3D. A station on the edge of a face is equally near to two, whose
/// estimates of the height differ by metres, so rounding has to favour the same one.
float squared_horizontal_distance(const Point& point, double x, double y) {
  const float east = static_cast<float>(point[0]) - static_cast<float>(x);
  const float north = static_cast<float>(point[1]) - static_cast<float>(y);
  return east * east + north * north;
}

double horizontal_distance(const Point& point, double x, double y) {
  return std::sqrt(static_cast<double>(squared_horizontal_distance(point, x, y)));
}

/// Of the four cells of a face around point `centre`, the corners of the one nearest to (x, y).
std::array<Point, 4> nearest_cell(const std::vector<FacePoint>& points, int n, int centre, double x,
                                  double y) {
  std::array<Point, 4> nearest{};
  double least = far_away;
  for (const int first : {centre - n - 1, centre - n, centre - 1, centre}) {
    const std::array cell{points[first].position, points[first + 1].position, points[first + n].position,
                          points[first + n + 1].position};
    float sum = 0;
    for (int corner = 3; corner >= 0; --corner) sum += squared_horizontal_distance(cell[corner], x, y);
    if (sum >= least) continue;
    least = sum;
    nearest = cell;
  }
  return nearest;
}

}  // namespace

Locator::Locator(const Mesh& mesh)
    : mesh_(mesh), elements_(element_boxes(mesh)), top_faces_(top_face_boxes(mesh)) {}

Point Locator::resolve(const Position& position) const {
  const double z =
      position.is_depth ? surface_height(position.x, position.y) - position.vertical : position.vertical;
  return {position.x, position.y, z};
}

double Locator::surface_height(double x, double y) const {
  if (mesh_.top_faces.empty()) {
    throw std::runtime_error(
        "the mesh has no top faces to measure depths from; list them, or give heights with "
        "USE_SOURCES_RECEIVERS_Z = .true.");
  }
  const int n = surface_basis_.size();
  std::array<Point, 4> cell{};
  std::pair<double, std::int32_t> nearest{far_away, 0};
  top_faces_.search({x, y, 0}, [&](std::int32_t face) {
    const std::vector<FacePoint> points = face_points(mesh_, mesh_.top_faces[face], surface_basis_);
    for (int j = 1; j < n - 1; ++j) {
      for (int i = 1; i < n - 1; ++i) {
        const std::pair candidate{horizontal_distance(points[i + n * j].position, x, y), face};
        if (candidate >= nearest) continue;
        nearest = candidate;
        cell = nearest_cell(points, n, i + n * j, x, y);
      }
    }
    return nearest.first;
  });

  double weights = 0;
  double rise = 0;
  for (const Point& corner : cell) {
    const double distance = horizontal_distance(corner, x, y);
    if (distance == 0) return corner[2];
    weights += 1 / distance;
    rise += (corner[2] - cell[0][2]) / distance;
  }
  return cell[0][2] + rise / weights;
}

Placement Locator::place(const Point& target) const {
  Placement best{.distance_moved = far_away};
  double least_gap = far_away;
  elements_.search(target, [&](std::int32_t element) {
    const Shape shape(mesh_, element);
    const Point reference = invert(shape, target);
    const double gap = length(shape.at(clamped(reference, 1)).position - target);
    const double tolerance = tie * longest_edge(mesh_, element);
    if (gap < least_gap - tolerance || (gap <= least_gap + tolerance && element < best.element)) {
      const Point position = shape.at(reference).position;
      const double moved = length(position - target);
      best = {.position = moved > tolerance ? position : target,
              .element = element,
              .reference = reference,
              .medium = mesh_.material_of(element).medium,
              .distance_moved = moved > tolerance ? moved : 0};
    }
    least_gap = std::min(least_gap, gap);
    return least_gap + tolerance;
  });
  return best;
}

}  // namespace sennit::sem
