#include "sem/geometry/locator.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <utility>

#include "common/parallel.hpp"
#include "sem/ranks/mail.hpp"

namespace sennit::sem {
namespace {

constexpr double far_away = std::numeric_limits<double>::max();
/// How far SPECFEM3D lets a reference coordinate reach, a little beyond the element.
constexpr double specfem_reach = 1.01;
/// Lengths closer than this share of an element's size are equal, for mesh files have few digits.
constexpr double tie = 1e-7;
constexpr int most_newton_steps = 20;

std::vector<Bounds> element_boxes(const Mesh& mesh) {
  std::vector<Bounds> boxes(mesh.element_count());
  app::parallel_for(boxes.size(), [&](std::size_t element) {
    boxes[element] = box_with_margin(mesh, mesh.nodes_of(element));
  });
  return boxes;
}

/// The top faces as seen from above.
std::vector<Bounds> top_face_boxes(const Mesh& mesh) {
  std::vector<Bounds> boxes;
  boxes.reserve(mesh.top_faces.size());
  for (const Face face : mesh.top_faces) {
    boxes.push_back(box_with_margin(mesh, mesh.corners_of(face)));
    boxes.back().low[2] = boxes.back().high[2] = 0;
  }
  return boxes;
}

Point clamped(Point reference, double limit) {
  for (double& coordinate : reference) coordinate = std::clamp(coordinate, -limit, limit);
  return reference;
}

/// Newton's method for the reference coordinates of `target`.
Point invert(const Shape& shape, const Point& target, double reach) {
  Point reference{};
  for (int step = 0; step < most_newton_steps; ++step) {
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

/// The same for the point of a face that is straight above or below (x, y), or else on its edge.
Point point_of_face_at(const Mesh& mesh, Face face, double x, double y) {
  const Shape shape(mesh, face.element);
  const int first = (face.axis() + 1) % 3;
  const int second = (face.axis() + 2) % 3;
  Point reference{};
  reference[face.axis()] = face.is_high() ? 1 : -1;
  for (int step = 0; step < most_newton_steps; ++step) {
    const Frame frame = shape.at(reference);
    const Point miss = 1 / frame.cofactor(face.axis())[2] * (Point{x, y, 0} - frame.position);
    Point move{};
    move[first] = cross(miss, frame.tangents[second])[2];
    move[second] = cross(frame.tangents[first], miss)[2];
    if (!std::isfinite(length(move))) break;
    const Point previous = std::exchange(reference, clamped(reference + move, 1));
    if (length(reference - previous) < 1e-13) break;
  }
  return shape.at(reference).position;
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

Locator::Locator(const Mesh& mesh, Locate rules)
    : mesh_(mesh), rules_(rules), elements_(element_boxes(mesh)), top_faces_(top_face_boxes(mesh)) {}

template <class T>
std::vector<T> Locator::best_of_ranks(std::span<const Find<T>> finds) const {
  Ranks& ranks = mesh_.excerpt ? *mesh_.ranks : alone();
  std::vector<bool> in_the_running(finds.size(), true);
  const auto keep_least = [&](const auto& measure, bool with_tolerance) {
    std::vector<double> negated(finds.size());
    for (std::size_t i = 0; i < finds.size(); ++i)
      negated[i] = in_the_running[i] ? -measure(finds[i]) : -HUGE_VAL;
    ranks.maximum(negated);
    for (std::size_t i = 0; i < finds.size(); ++i) {
      if (measure(finds[i]) > (with_tolerance ? finds[i].tolerance : 0) - negated[i])
        in_the_running[i] = false;
    }
  };
  keep_least([](const Find<T>& find) { return find.gap; }, true);
  keep_least([](const Find<T>& find) { return find.order; }, false);
  keep_least([&](const Find<T>&) { return static_cast<double>(ranks.rank()); }, false);

  struct Winner {
    std::size_t place;
    T value;
  };
  std::vector<Winner> won;
  for (std::size_t i = 0; i < finds.size(); ++i) {
    if (in_the_running[i]) won.push_back({i, finds[i].value});
  }
  std::vector<T> best(finds.size());
  for (const Winner& winner : joined(deliver(ranks, Mail<Winner>(ranks.size(), won))))
    best[winner.place] = winner.value;
  return best;
}

std::vector<Point> Locator::resolve_all(std::span<const Position> positions) const {
  if (std::ranges::any_of(positions, &Position::is_depth) && count_faces(mesh_, mesh_.top_faces) == 0) {
    throw std::runtime_error(
        "the mesh has no top faces to measure depths from; list them, or give heights with "
        "USE_SOURCES_RECEIVERS_Z = .true.");
  }
  std::vector<Find<double>> tops(positions.size());
  app::parallel_for(tops.size(), [&](std::size_t i) { tops[i] = top_at(positions[i]); });
  const std::vector<double> heights = best_of_ranks<double>(tops);
  std::vector<Point> points;
  for (const auto& [x, y, vertical, is_depth] : positions)
    points.push_back({x, y, is_depth ? heights[points.size()] - vertical : vertical});
  return points;
}

std::vector<Placement> Locator::place_all(std::span<const Point> targets) const {
  std::vector<Find<Placement>> finds(targets.size());
  app::parallel_for(finds.size(), [&](std::size_t i) { finds[i] = nearest_place(targets[i]); });
  std::vector<Placement> placements = best_of_ranks<Placement>(finds);
  for (Placement& placement : placements)
    placement.element = mesh_.element_numbered(placement.element_number);
  return placements;
}

Locator::Find<double> Locator::top_at(const Position& position) const {
  if (!position.is_depth || mesh_.top_faces.empty()) return {};
  return rules_ == Locate::exact ? surface_height(position.x, position.y)
                                 : specfem_surface_height(position.x, position.y);
}

Locator::Find<double> Locator::surface_height(double x, double y) const {
  Find<double> best;
  double least_gap = far_away;
  top_faces_.search({x, y, 0}, [&](std::int32_t number) {
    const Face face = mesh_.top_faces[number];
    const Point point = point_of_face_at(mesh_, face, x, y);
    const double gap = std::hypot(point[0] - x, point[1] - y);
    const double tolerance = tie * longest_edge(mesh_, face.element);
    if (gap < least_gap - tolerance || (gap <= least_gap + tolerance && point[2] > best.value))
      best = {point[2], gap, tolerance, -point[2]};
    least_gap = std::min(least_gap, gap);
    return least_gap + tolerance;
  });
  return best;
}

Locator::Find<double> Locator::specfem_surface_height(double x, double y) const {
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

  const auto found = [&](double height) {
    return Find<double>{height, nearest.first, 0,
                        static_cast<double>(mesh_.number_of_top_face(nearest.second))};
  };
  double weights = 0;
  double rise = 0;
  for (const Point& corner : cell) {
    const double distance = horizontal_distance(corner, x, y);
    if (distance == 0) return found(corner[2]);
    weights += 1 / distance;
    rise += (corner[2] - cell[0][2]) / distance;
  }
  return found(cell[0][2] + rise / weights);
}

Placement Locator::place(const Point& target) const { return nearest_place(target).value; }

Locator::Find<Placement> Locator::nearest_place(const Point& target) const {
  Find<Placement> best;
  double least_gap = far_away;
  elements_.search(target, [&](std::int32_t element) {
    const Shape shape(mesh_, element);
    const Point reference = invert(shape, target, rules_ == Locate::exact ? 1 : specfem_reach);
    const double gap = length(shape.at(clamped(reference, 1)).position - target);
    const double size = longest_edge(mesh_, element);
    const double tolerance = tie * size;
    if (gap < least_gap - tolerance || (gap <= least_gap + tolerance && element < best.value.element)) {
      const Point position = shape.at(reference).position;
      const double moved = length(position - target);
      const Placement placement{.position = moved > tolerance ? position : target,
                                .element = element,
                                .element_number = mesh_.number_of(element),
                                .element_size = size,
                                .reference = reference,
                                .medium = mesh_.material_of(element).medium,
                                .distance_moved = moved > tolerance ? moved : 0};
      best = {placement, gap, tolerance, static_cast<double>(placement.element_number)};
    }
    least_gap = std::min(least_gap, gap);
    return least_gap + tolerance;
  });
  return best;
}

}  // namespace sennit::sem
