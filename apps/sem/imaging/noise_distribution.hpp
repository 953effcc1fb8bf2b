#pragma once

#include "sem/case/case.hpp"
#include "sem/geometry/shape.hpp"

namespace sennit::sem {

/// The noise at one point of a top face.
struct NoiseAtPoint {
  double strength = 1;
  Point direction{0, 0, 1};  ///< Of any length.
};

/// For each point of `top`, which has the `face_points` of all top faces of the whole mesh. It is vertical
/// and of equal strength, unless NOISE_TOMOGRAPHY/use_external_noise_distribution asks for the files in
/// LOCAL_PATH.
std::vector<NoiseAtPoint> read_noise_distribution(const std::filesystem::path& case_folder,
                                                  const Case& simulation, std::span<const FacePoint> top,
                                                  int order);

}  // namespace sennit::sem
