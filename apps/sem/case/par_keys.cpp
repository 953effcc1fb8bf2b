#include "sem/case/par_keys.hpp"

#include <array>

#include "sem/text/text_file.hpp"

namespace sennit::sem {
namespace {

using enum KeyRole;

constexpr auto keys = std::to_array<ParKey>({
    {"NSTEP", supported},
    {"DT", supported},
    {"USE_LDDRK", supported, ".false."},
    {"INCREASE_CFL_FOR_LDDRK", supported, ".false."},
    {"RATIO_BY_WHICH_TO_INCREASE_IT", supported},
    {"LTS_MODE", supported, ".false."},
    {"SUPPRESS_UTM_PROJECTION", supported, ".true."},
    {"UTM_PROJECTION_ZONE", supported},
    {"MODEL", supported, "default"},
    {"TOMOGRAPHY_PATH", supported, "DATA/tomo_files"},
    {"ATTENUATION", supported, ".false."},
    {"ATTENUATION_f0_REFERENCE", supported},
    {"COMPUTE_FREQ_BAND_AUTOMATIC", supported, ".true."},
    {"MIN_ATTENUATION_PERIOD", supported},
    {"MAX_ATTENUATION_PERIOD", supported},
    {"STACEY_ABSORBING_CONDITIONS", supported, ".false.", "", "ABSORBING_CONDITIONS"},
    {"STACEY_INSTEAD_OF_FREE_SURFACE", supported, ".false."},
    {"PML_CONDITIONS", supported, ".false."},
    {"PML_INSTEAD_OF_FREE_SURFACE", supported, ".false."},
    {"f0_FOR_PML", supported},
    {"ANISOTROPY", supported, ".false."},
    {"BOTTOM_FREE_SURFACE", supported, ".false."},
    {"USE_SOURCES_RECEIVERS_Z", supported, ".false."},
    {"USE_FORCE_POINT_SOURCE", supported, ".false."},
    {"USE_RICKER_TIME_FUNCTION", supported, ".false."},
    {"USE_EXTERNAL_SOURCE_FILE", supported, ".false."},
    {"COUPLE_WITH_INJECTION_TECHNIQUE", supported, ".false.", "", "COUPLE_WITH_EXTERNAL_CODE"},
    {"INJECTION_TECHNIQUE_TYPE", supported, "", "", "EXTERNAL_CODE_TYPE"},
    {"FKMODEL_FILE", supported},
    {"USE_TRICK_FOR_BETTER_PRESSURE", supported, ".false."},
    {"NTSTEP_BETWEEN_OUTPUT_SAMPLE", supported, "1", "", "subsamp_seismos"},
    {"SAVE_SEISMOGRAMS_DISPLACEMENT", supported, ".true."},
    {"SAVE_SEISMOGRAMS_VELOCITY", supported, ".false."},
    {"SAVE_SEISMOGRAMS_ACCELERATION", supported, ".false."},
    {"SAVE_SEISMOGRAMS_PRESSURE", supported, ".false."},
    {"SAVE_SEISMOGRAMS_STRAIN", supported, ".false."},
    {"SU_FORMAT", supported, ".false."},
    {"PRINT_SOURCE_TIME_FUNCTION", supported, ".false."},
    {"NTSTEP_BETWEEN_OUTPUT_SEISMOS", supported},
    {"OUTPUT_ENERGY", supported, ".false."},
    {"NTSTEP_BETWEEN_OUTPUT_ENERGY", supported, "10"},
    {"APPROXIMATE_HESS_KL", supported, ".false."},
    {"SAVE_MESH_FILES", supported, ".false."},
    {"MOVIE_SURFACE", supported, ".false."},
    {"MOVIE_VOLUME", supported, ".false."},
    {"NTSTEP_BETWEEN_FRAMES", supported, "200"},
    {"SAVE_DISPLACEMENT", supported, ".false."},
    {"HDUR_MOVIE", supported, "0"},
    {"SIMULATION_TYPE", supported, "1"},
    {"NOISE_TOMOGRAPHY", supported, "0"},
    {"LOCAL_PATH", supported, "OUTPUT_FILES/DATABASES_MPI"},

    {"INVERSE_FWI_FULL_PROBLEM", refused, ".false.", "the files of SPECFEM3D's own inversion", "",
     ", or 'sennit sem invert'"},
    {"GRAVITY", refused, ".false.", "the effects of gravity"},
    {"USE_SOURCE_ENCODING", refused, ".false.", "encoded sources"},
    {"MESH_A_CHUNK_OF_THE_EARTH", refused, ".false.", "curved chunks of the Earth"},
    {"RECIPROCITY_AND_KH_INTEGRAL", refused, ".false.", "Kirchhoff-Helmholtz integrals"},
    {"NUMBER_OF_SIMULTANEOUS_RUNS", refused, "1", "simultaneous runs"},
    {"IS_WAVEFIELD_DISCONTINUITY", refused, ".false.", "prescribed discontinuities"},
    {"ADD_SCATTERING_PERTURBATIONS", refused, ".false.", "random perturbations of the model"},
    {"USE_LUNAR_PROJECTIONS", refused, ".false.", "lunar projections", "",
     " and give all positions in metres"},
    {"USE_CMT_AND_FORCE_SOURCE", refused, ".false.", "moments and forces in one run", "",
     " for one run of each kind, and add their seismograms at equal times"},
    {"USE_BINARY_SOURCE_FILE", refused, ".false.", "binary source files", "",
     " and write the sources as text"},
    {"CMT_CONVENTION_FORMAT", refused, "USE", "moment tensors on other axes", "",
     " and rewrite each tensor on the axes up, south and east"},
    {"APPROXIMATE_OCEAN_LOAD", refused, "", "", "OCEANS"},
    {"USE_OLSEN_ATTENUATION", refused},

    {"CREATE_SHAKEMAP", unwritten_output},
    {"MOVIE_VOLUME_STRESS", unwritten_output},
    {"USE_BINARY_FOR_SEISMOGRAMS", unwritten_output},
    {"ASDF_FORMAT", unwritten_output},
    {"HDF5_FORMAT", unwritten_output},
    {"SAVE_ALL_SEISMOS_IN_ONE_FILE", unwritten_output},
    {"SAVE_MOHO_MESH", unwritten_output},
    {"ANISOTROPIC_KL", unwritten_output},

    {"NPROC"},
    {"PARTITIONING_TYPE"},
    {"NGNOD"},
    {"SEP_MODEL_DIRECTORY"},
    {"TOPOGRAPHY"},
    {"OLSEN_ATTENUATION_RATIO"},
    {"UNDO_ATTENUATION_AND_OR_PML"},
    {"NT_DUMP_ATTENUATION"},
    {"MOVIE_TYPE"},
    {"USE_HIGHRES_FOR_MOVIES"},
    {"SAVE_FORWARD"},
    {"NTSTEP_BETWEEN_OUTPUT_INFO"},
    {"SAVE_SEISMOGRAMS_IN_ADJOINT_RUN"},
    {"WRITE_SEISMOGRAMS_BY_MAIN"},
    {"NTSTEP_BETWEEN_READ_ADJSRC"},
    {"READ_ADJSRC_ASDF"},
    {"SAVE_TRANSVERSE_KL"},
    {"ANISOTROPIC_VELOCITY_KL"},
    {"TRACTION_PATH"},
    {"BROADCAST_SAME_MESH_AND_MODEL"},
    {"GPU_MODE"},
    {"ADIOS_ENABLED"},
    {"ADIOS_FOR_DATABASES"},
    {"ADIOS_FOR_MESH"},
    {"ADIOS_FOR_FORWARD_ARRAYS"},
    {"ADIOS_FOR_KERNELS"},
    {"ADIOS_FOR_UNDO_ATTENUATION"},
    {"HDF5_ENABLED"},
    {"HDF5_FOR_MOVIES"},
    {"HDF5_IO_NODES"},
    {"WRITE_SEISMOGRAMS_BY_MASTER"},
});

}  // namespace

std::span<const ParKey> par_keys() { return keys; }

const ParKey* find_par_key(std::string_view name) {
  const std::string wanted = to_upper(name);
  for (const ParKey& key : keys)
    if (to_upper(key.name) == wanted || (!key.older_name.empty() && to_upper(key.older_name) == wanted))
      return &key;
  return nullptr;
}

}  // namespace sennit::sem
