#include "sem/imaging/noise_distribution.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sem/geometry/box_tree.hpp"
#include "sem/geometry/place.hpp"
#include "sem/imaging/point_files.hpp"
#include "sem/text/text_file.hpp"

namespace sennit::sem {
namespace {

std::vector<NoiseAtPoint> read_noise_of(const std::filesystem::path& folder, int process,
                                        std::size_t per_face, std::size_t faces) {
  const auto read = [&](std::string_view name) {
    return read_point_file(
        folder, name,
        {"an external noise distribution", per_face, static_cast<std::int64_t>(faces), "top faces", process});
  };
  const std::vector<float> mask = read("mask_noise");
  const std::array normals{read("normal_x_noise"), read("normal_y_noise"), read("normal_z_noise")};
  std::vector<NoiseAtPoint> noise(mask.size());
  for (std::size_t i = 0; i < noise.size(); ++i)
    noise[i] = {mask[i], {normals[0][i], normals[1][i], normals[2][i]}};
  return noise;
}

std::filesystem::path surface_file(const std::filesystem::path& folder, int process) {
  return folder / fmt::format("proc{:06}_free_surface.vtk", process);
}

/// Those of a file in which SPECFEM3D lists the points of a process's top faces.
std::vector<Point> read_surface_points(TextFile& file) {
  Line heading = file.expect("POINTS");
  while (heading.word("POINTS") != "POINTS") heading = file.expect("POINTS");
  std::vector<Point> points(file.row_count(heading, "the number of points"));
  for (Point& point : points) {
    Line row = file.expect("the last point");
    point = {row.real("x"), row.real("y"), row.real("z")};
  }
  return points;
}

/// SPECFEM3D's processes each have some of the faces, which are found here by their positions.
std::vector<NoiseAtPoint> read_noise_of_all(const std::filesystem::path& folder,
                                            std::span<const FacePoint> top, std::size_t each) {
  std::vector<Bounds> centres;
  for (std::size_t first = 0; first < top.size(); first += each) {
    Bounds box = empty_bounds;
    for (const FacePoint& point : top.subspan(first, each)) include(box, {point.position, point.position});
    centres.push_back({0.5 * (box.low + box.high), 0.5 * (box.low + box.high)});
  }
  const BoxTree tree(centres);
  std::vector<NoiseAtPoint> noise(centres.size() * each);
  std::vector<bool> is_given(noise.size());
  for (int process = 0; exists(surface_file(folder, process)); ++process) {
    TextFile file(surface_file(folder, process));
    const std::vector<Point> points = read_surface_points(file);
    const std::vector<NoiseAtPoint> own = read_noise_of(folder, process, each, points.size() / each);
    for (std::size_t first = 0; first < own.size(); first += each) {
      Bounds box = empty_bounds;
      for (const Point& point : std::span(points).subspan(first, each)) include(box, {point, point});
      const Point centre = 0.5 * (box.low + box.high);
      std::pair<double, std::size_t> nearest{HUGE_VAL, 0};
      tree.search(centre, [&](std::size_t face) {
        return (nearest = std::min(nearest, {length(centres[face].low - centre), face})).first;
      });
      const std::span<const FacePoint> ours = top.subspan(nearest.second * each, each);
      for (std::size_t i = first; i < first + each; ++i) {
        const auto distance = [&](const FacePoint& point) { return length(point.position - points[i]); };
        const auto found = std::ranges::min_element(ours, {}, distance);
        if (distance(*found) > 0.02 * length(box.high - box.low))
          file.fail(fmt::format("the top of the mesh has no point at {}; use the same mesh, and order 4",
                                to_text(points[i])));
        const std::size_t place = nearest.second * each + (found - ours.begin());
        noise[place] = own[i];
        is_given[place] = true;
      }
    }
  }
  if (std::ranges::count(is_given, false) == 0) return noise;
  throw std::runtime_error(fmt::format(
      "the files proc*_free_surface.vtk in '{}' do not cover the top of the mesh", folder.string()));
}

}  // namespace

std::vector<NoiseAtPoint> read_noise_distribution(const std::filesystem::path& case_folder,
                                                  const Case& simulation, std::span<const FacePoint> top,
                                                  int order) {
  const std::size_t per_face = (order + 1) * (order + 1);
  std::vector<NoiseAtPoint> noise(top.size());
  const std::filesystem::path path = case_folder / "NOISE_TOMOGRAPHY/use_external_noise_distribution";
  if (!TextFile::exists(path)) return noise;
  TextFile choice(path);
  Line line = choice.expect("0 or 1");
  if (line.integer("the choice of 0 or 1") == 0) return noise;

  const std::filesystem::path folder = case_folder / simulation.imaging.local_path;
  noise = exists(surface_file(folder, 1)) && exists(folder / "proc000001_mask_noise.bin")
              ? read_noise_of_all(folder, top, per_face)
              : read_noise_of(folder, 0, per_face, top.size() / per_face);
  const auto is_silent = [](const NoiseAtPoint& point) {
    return point.strength * length(point.direction) == 0;
  };
  if (std::all_of(noise.begin(), noise.end(), is_silent))
    line.fail(
        "the external distribution has no noise anywhere: its mask or its direction is zero at every point");
  return noise;
}

}  // namespace sennit::sem
