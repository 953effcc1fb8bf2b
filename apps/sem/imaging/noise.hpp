#pragma once

#include "sem/imaging/noise_distribution.hpp"

namespace sennit::sem {

/// A step of NOISE_TOMOGRAPHY, as an ordinary run: the noise on the top surface
/// becomes a station (steps 1 and 3) or a force (steps 2 and 3) on each of its points.
class NoiseStep {
public:
  /// Gives `simulation` its sources, and adds those stations after its own. Steps 2 and 3 read what step 1
  /// left in `output`; without one, their forces are zero.
  NoiseStep(Case& simulation, int order, const std::filesystem::path& case_folder,
            const std::filesystem::path& output);

  /// Removes the seismograms of the added stations. Step 1 stores them for the later steps, with the place
  /// where its source landed.
  void take_surface(std::vector<Seismogram>& seismograms, const Point& source) const;
  /// That place, in steps 2 and 3.
  const Point& main_station() const { return main_station_; }

  /// Step 3's kernel for the strength of the noise, at every point of this rank's elements, from the adjoint
  /// wavefield at its stations. All ranks call this.
  std::vector<float> strength_kernel(const Mesh& mesh, const std::vector<Seismogram>& adjoint) const;

private:
  struct SurfacePoint {
    Point position{};
    Point direction{};                  ///< Faces that differ in this have a point each.
    double area = 0;                    ///< Times the strength of the noise.
    std::vector<std::size_t> copies{};  ///< Its places among the points of the solver.
  };

  void find_surface(const Mesh& mesh, int order, std::span<const NoiseAtPoint> noise);
  void read_surface();
  void add_surface_forces(Case& simulation);
  /// The displacement along the noise at the added stations, point by point.
  std::vector<float> surface_motion(const std::vector<Seismogram>& seismograms) const;

  int step_;
  Settings settings_;
  std::size_t own_stations_;
  std::size_t solver_points_;
  std::filesystem::path state_;
  std::uint64_t fingerprint_;
  std::vector<SurfacePoint> surface_;
  Point main_station_{};
  std::vector<float> motion_;  ///< That of step 1.
};

}  // namespace sennit::sem
