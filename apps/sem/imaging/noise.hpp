#pragma once

#include <map>

#include "sem/imaging/noise_distribution.hpp"

namespace sennit::sem {

/// A step of NOISE_TOMOGRAPHY, as an ordinary run: the noise on the top surface
/// becomes a station (steps 1 and 3) or a force (steps 2 and 3) on each of its points. Every rank lists all
/// of those, but has the motion only of its own. All ranks make each call.
class NoiseStep {
public:
  /// Whether `output` holds a surface of version 1, which is known by a hash of the whole mesh.
  static bool needs_whole_mesh(const std::filesystem::path& output);

  /// Gives `simulation` its sources, and adds those stations after its own. Steps 2 and 3 read what step 1
  /// left in `output`; without one, their forces are zero.
  NoiseStep(Case& simulation, int order, const std::filesystem::path& case_folder,
            const std::filesystem::path& output);

  /// Removes the seismograms that the case does not ask for.
  void remove_surface(std::vector<Seismogram>& seismograms) const;
  /// Stores what this rank has recorded in step 1, with the place where its source landed.
  void store_surface(const std::vector<Seismogram>& seismograms, const Point& source) const;
  /// That place, in steps 2 and 3.
  const Point& main_station() const { return main_station_; }

  /// Step 3's kernel for the strength of the noise, at every point of this rank's elements, from the adjoint
  /// wavefield at its stations.
  std::vector<float> strength_kernel(const std::vector<Seismogram>& adjoint) const;

private:
  struct SurfacePoint {
    Point position{};
    Point direction{};                   ///< Faces that differ in this have a point each.
    double area = 0;                     ///< Times the strength of the noise.
    std::vector<std::int64_t> copies{};  ///< Its places among the points of all elements of the whole mesh.
    std::vector<float> motion{};  ///< That of step 1, if this rank holds an element that has the point.
  };

  void find_surface(const Case& simulation, const std::filesystem::path& case_folder, int order);
  std::int32_t element_of(std::int64_t copy) const { return mesh_.element_numbered(copy / element_points_); }
  std::uint64_t hash_of_directions() const;
  void read_surface(Case& simulation, int order);
  void add_surface_forces(Case& simulation);
  /// The displacement along the noise at each of the added stations that has seismograms.
  std::map<std::int64_t, std::vector<float>> surface_motion(const std::vector<Seismogram>& seismograms) const;

  const Mesh& mesh_;
  Settings settings_;
  std::size_t own_stations_;
  std::int64_t element_points_;
  std::filesystem::path state_;
  std::uint64_t fingerprint_ = 0;
  std::vector<SurfacePoint> surface_;
  Point main_station_{};
};

}  // namespace sennit::sem
