#include "sem/imaging/noise_distribution.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sem/imaging/point_files.hpp"
#include "sem/text/text_file.hpp"

namespace sennit::sem {

std::vector<NoiseAtPoint> read_noise_distribution(const std::filesystem::path& case_folder,
                                                  const Case& simulation, int order) {
  const std::size_t faces = simulation.mesh.top_faces.size();
  const std::size_t per_face = (order + 1) * (order + 1);
  std::vector<NoiseAtPoint> noise(faces * per_face);
  const std::filesystem::path path = case_folder / "NOISE_TOMOGRAPHY/use_external_noise_distribution";
  if (!TextFile::exists(path)) return noise;
  TextFile choice(path);
  Line line = choice.expect("0 or 1");
  if (line.integer("the choice of 0 or 1") == 0) return noise;

  const auto read = [&](std::string_view name) {
    return read_point_file(case_folder / simulation.imaging.local_path, name,
                           {"an external noise distribution", per_face, faces, "top faces"});
  };
  const std::vector<float> mask = read("mask_noise");
  const std::array normals{read("normal_x_noise"), read("normal_y_noise"), read("normal_z_noise")};
  for (std::size_t i = 0; i < noise.size(); ++i)
    noise[i] = {mask[i], {normals[0][i], normals[1][i], normals[2][i]}};
  const auto is_silent = [](const NoiseAtPoint& point) {
    return point.strength * length(point.direction) == 0;
  };
  if (std::all_of(noise.begin(), noise.end(), is_silent))
    line.fail(
        "the external distribution has no noise anywhere: its mask or its direction is zero at every point");
  return noise;
}

}  // namespace sennit::sem
