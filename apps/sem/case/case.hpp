#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sem/mesh/mesh.hpp"
#include "sem/output/seismogram.hpp"
#include "sem/text/warn.hpp"

namespace sennit::sem {

struct AttenuationSettings {
  bool enabled = false;            ///< ATTENUATION
  double reference_frequency = 1;  ///< ATTENUATION_f0_REFERENCE
  bool automatic_band = true;      ///< COMPUTE_FREQ_BAND_AUTOMATIC
  double shortest_period = 0;      ///< MIN_ATTENUATION_PERIOD, unless the band is automatic.
  double longest_period = 0;       ///< MAX_ATTENUATION_PERIOD, likewise.
  /// ANISOTROPY. With it SPECFEM3D takes the stress from elastic constants that it does not rescale, so the
  /// given speeds hold at infinite frequency, even in an isotropic model.
  bool speeds_are_unrelaxed = false;
};

/// What the Par_file says about the physics and the recording.
struct Settings {
  std::int64_t steps = 0;  ///< NSTEP
  double dt = 0;           ///< DT
  AttenuationSettings attenuation{};
  bool stacey = false;                                       ///< STACEY_ABSORBING_CONDITIONS
  bool absorbing_top = false;                                ///< STACEY_INSTEAD_OF_FREE_SURFACE
  bool free_bottom = false;                                  ///< BOTTOM_FREE_SURFACE
  bool pressure_trick = false;                               ///< USE_TRICK_FOR_BETTER_PRESSURE
  std::int64_t sample_stride = 1;                            ///< NTSTEP_BETWEEN_OUTPUT_SAMPLE
  std::vector<Quantity> quantities{Quantity::displacement};  ///< SAVE_SEISMOGRAMS_*
  bool geographic =
      false;  ///< The input was in degrees, so components are named E and N rather than X and Y.
  double layer_frequency = 0;  ///< f0_FOR_PML, if the mesh has absorbing layers.
  /// USE_LDDRK or LTS_MODE. Their DT need not be stable in Newmark's scheme, and may be divided.
  bool may_divide_steps = false;
  int substeps = 1;  ///< How many steps make one of the Par_file's.
};

/// The VTK files that the Par_file asks for.
struct SnapshotSettings {
  bool mesh = false;                       ///< SAVE_MESH_FILES
  bool surface = false;                    ///< MOVIE_SURFACE
  bool volume = false;                     ///< MOVIE_VOLUME
  std::int64_t stride = 1;                 ///< NTSTEP_BETWEEN_FRAMES
  Quantity quantity = Quantity::velocity;  ///< SAVE_DISPLACEMENT

  bool has_frames() const { return surface || volume; }
};

/// The other files that the Par_file asks for.
struct OutputSettings {
  bool time_functions = false;      ///< PRINT_SOURCE_TIME_FUNCTION
  bool seismic_unix = false;        ///< SU_FORMAT
  bool strain = false;              ///< SAVE_SEISMOGRAMS_STRAIN
  std::int64_t preview_stride = 0;  ///< NTSTEP_BETWEEN_OUTPUT_SEISMOS; zero for never.
  std::int64_t energy_stride = 0;   ///< NTSTEP_BETWEEN_OUTPUT_ENERGY, with OUTPUT_ENERGY.
  bool hessian = false;             ///< APPROXIMATE_HESS_KL
};

/// What the Par_file says about runs that go beyond one forward simulation.
struct ImagingSettings {
  bool adjoint = false;                ///< SIMULATION_TYPE = 3
  bool adjoint_alone = false;          ///< SIMULATION_TYPE = 2
  int noise_step = 0;                  ///< NOISE_TOMOGRAPHY, under which `Settings::steps` is 2 NSTEP - 1.
  bool model_by_point = false;         ///< MODEL = gll; `load_case` leaves the mesh its own materials.
  std::filesystem::path local_path{};  ///< LOCAL_PATH, relative to the case.
};

/// Where the input puts a source or a station, in metres.
struct Position {
  double x = 0;
  double y = 0;
  double vertical = 0;
  bool is_depth = false;  ///< `vertical` is the depth below the top surface, rather than z.
};

enum class SourceKind : std::uint8_t { moment, force };

enum class TimeFunction : std::uint8_t {
  standard,  ///< That of a CMTSOLUTION: a step in a solid, a Gaussian in a fluid.
  gaussian,
  ricker,
  step,
  sampled,
};

struct Source {
  std::string label;  ///< For messages, as in "source 2 (DATA/CMTSOLUTION:14)".
  Position position{};
  SourceKind kind = SourceKind::moment;
  std::array<Point, 3> moment{};  ///< The symmetric tensor on the x, y and z axes, in N m.
  double force = 0;               ///< In N; may be negative.
  Point direction{};              ///< Of the force, with length 1.
  TimeFunction time_function = TimeFunction::standard;
  double time_shift = 0;          ///< As in the file: not yet reduced by the smallest of all sources.
  double half_duration = 0;       ///< As in the file: not yet raised to 5 DT.
  double frequency = 0;           ///< Of a Ricker wavelet.
  std::vector<double> samples{};  ///< Of a sampled time function: one for each step.
  double latitude = 0;            ///< As for a station.
  double longitude = 0;
};

struct Station {
  std::string network;
  std::string name;
  Position position{};
  double latitude = 0;  ///< As in the file, so in degrees only if `Settings::geographic`.
  double longitude = 0;
  bool is_internal = false;              ///< Added by the program, and in no file.
  std::optional<int> derivative_axis{};  ///< It records the derivative of the field along this.
};

/// A plane wave that comes up into the mesh from a half-space under level layers.
struct PlaneWave {
  struct Layer {
    Properties properties;
    double top = 0;
  };

  std::vector<Layer> layers{};  ///< From the top down; the last is the half-space.
  bool is_shear = false;        ///< SV, rather than P.
  double azimuth = 0;           ///< Of its travel, in radians from east towards north.
  double incidence = 0;         ///< In the half-space, in radians from the vertical.
  double width = 0;             ///< The time in which its Gaussian falls to 1 / e.
  double amplitude = 1;         ///< The integral over time of its displacement.
  Point origin{};               ///< A place that its centre would pass, if all were half-space,
  double delay = 0;             ///< this long after the first step.
  double specfem_factor = 1;    ///< By which SPECFEM3D's wave is stronger.

  double speed() const { return is_shear ? layers.back().properties.vs : layers.back().properties.vp; }
  /// Along the horizontal.
  double slowness() const { return std::sin(incidence) / speed(); }
};

/// Everything that defines a simulation.
struct Case {
  Settings settings{};
  Mesh mesh{};
  std::vector<Source> sources{};
  std::vector<Station> stations{};  ///< Only those inside the horizontal extent of the mesh.
  SnapshotSettings snapshots{};
  ImagingSettings imaging{};
  OutputSettings outputs{};
  std::optional<PlaneWave> plane_wave{};  ///< With it, the sources only give the times and the distances.
  std::optional<double> start_time{};     ///< Of the first step, if the sources do not decide it.
  std::optional<double> origin_time{};    ///< Time zero in seconds since 1970, if a CMTSOLUTION gives a date.
  /// Stands for the samples of all sources, if a rank has only those of the sources near it.
  std::optional<std::uint64_t> hash_of_samples{};

  /// The faces that carry Stacey's condition.
  std::vector<Face> absorbing_faces() const;
  /// The faces on which the pressure of a fluid is zero. They may belong to either medium.
  std::vector<Face> free_faces() const;
};

struct LoadOptions {
  std::vector<std::string> overrides{};  ///< KEY=VALUE, taking precedence over the Par_file.
  std::filesystem::path mesh{};          ///< A mesh to use in place of the case's own.
  Warn warn = [](const std::string&) {};
  /// A folder whose CMTSOLUTION or FORCESOLUTION, and STATIONS if it has one, replace those in DATA/.
  std::filesystem::path event{};
  Ranks* ranks = &alone();  ///< Those among which the mesh is divided. All of them load the case.
  bool whole_mesh = false;  ///< Each of them holds all of it.
};

/// Reads a SPECFEM3D Cartesian case from the folder that holds DATA/. Errors give the file and the line.
Case load_case(const std::filesystem::path& folder, const LoadOptions& options = {});

/// Gives a case that was loaded from `folder` the sources and stations of `options.event`.
void load_event(const std::filesystem::path& folder, const LoadOptions& options, Case& simulation);

}  // namespace sennit::sem
