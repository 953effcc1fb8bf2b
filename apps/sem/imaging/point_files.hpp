#pragma once

// Values at every point of the solver, in SPECFEM3D's binary layout for one process.

#include <filesystem>

#include "sem/mesh/mesh.hpp"

namespace sennit::sem {

/// Throws if such a file could not hold the mesh.
void check_fits_point_file(const Mesh& mesh, int order);

/// Writes proc000000_NAME.bin: (order + 1)^3 floats for each element, in the order of the input.
void write_point_file(const std::filesystem::path& folder, std::string_view name,
                      std::span<const float> values);

/// Writes the density and the speeds as the files rho, vp and vs.
void write_point_model(const std::filesystem::path& folder, const Mesh& mesh, int order);

/// Replaces the density and the speeds with those in such files (MODEL = gll). Media and Q stay.
void read_point_model(const std::filesystem::path& folder, Mesh& mesh, int order);

}  // namespace sennit::sem
