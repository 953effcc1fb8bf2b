#pragma once

// Values at every point of the solver, in SPECFEM3D's binary layout for one process. All ranks of a mesh call
// a function that takes it or them.

#include <filesystem>

#include "sem/imaging/point_model.hpp"

namespace sennit::sem {

/// Writes proc000000_NAME.bin: (order + 1)^3 floats for each element, in the order of the input. The
/// values of the ranks follow each other.
void write_point_file(const std::filesystem::path& folder, std::string_view name,
                      std::span<const float> values, Ranks& ranks = alone());
/// The values of this rank's elements, moved so that `write_point_file` can take them.
std::vector<float> in_input_order(const Mesh& mesh, std::vector<float> values);

/// What a file is read for, and must hold.
struct PointFileUse {
  std::string_view reader;  ///< As in "MODEL = gll".
  std::size_t values_each;
  std::int64_t count;
  std::string_view items;  ///< As in "elements".
  int process = 0;         ///< Of SPECFEM3D's, whose number is in the file's name.
};

/// Reads proc000000_NAME.bin. Throws if it is missing, of another size, or has a value that is not finite.
std::vector<float> read_point_file(const std::filesystem::path& folder, std::string_view name,
                                   const PointFileUse& use);

bool holds_point_model(const std::filesystem::path& folder);

/// Writes the density and the speeds as the files rho, vp and vs, over those of an earlier start. If the
/// folder holds a model of the user's, this only fills in what is missing, and returns false.
bool write_start_model(const std::filesystem::path& folder, const Mesh& mesh, int order);
/// Whether the folder holds such files, just as they were written.
bool holds_start_model(const std::filesystem::path& folder, Ranks& ranks = alone());

/// Replaces the density and the speeds with those in such files (MODEL = gll), and `with_q` each Q that has a
/// file too. The media stay.
void read_point_model(const std::filesystem::path& folder, Mesh& mesh, int order, bool with_q);

}  // namespace sennit::sem
