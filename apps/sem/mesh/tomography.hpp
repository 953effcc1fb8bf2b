#pragma once

#include <filesystem>

#include "sem/mesh/material.hpp"
#include "sem/text/warn.hpp"

namespace sennit::sem {

/// The material that a SPECFEM3D tomography file describes: values on a grid, interpolated linearly and held
/// constant beyond it.
Material read_tomography(const std::filesystem::path& path, Medium medium, const Warn& warn);

}  // namespace sennit::sem
