#pragma once

#include "sem/case/case.hpp"

namespace sennit::sem {

/// The noise at one point of a top face.
struct NoiseAtPoint {
  double strength = 1;
  Point direction{0, 0, 1};  ///< Of any length.
};

/// For each point of each top face, in the order of `Mesh::top_faces` and `face_points`. It is vertical and
/// of equal strength, unless NOISE_TOMOGRAPHY/use_external_noise_distribution asks for the files in
/// LOCAL_PATH.
std::vector<NoiseAtPoint> read_noise_distribution(const std::filesystem::path& case_folder,
                                                  const Case& simulation, int order);

}  // namespace sennit::sem
