# In the order of the data. Each folder uses only those before it.
add_library(sennit_sem_solver STATIC
  ../geometry/box_tree.cpp ../geometry/conformity.cpp ../geometry/locator.cpp ../geometry/place.cpp
  ../geometry/shape.cpp ../geometry/topology.cpp
  ../survey/absorbing_layers.cpp ../survey/attenuation.cpp ../survey/constitution.cpp ../survey/fourier.cpp
  ../survey/placement.cpp ../survey/survey.cpp
  ../survey/strain.cpp ../survey/substeps.cpp ../survey/time_functions.cpp
  ../grid/assembly.cpp ../grid/grid.cpp ../grid/halo.cpp ../grid/interpolation.cpp ../grid/numbering.cpp
  ../grid/rods.cpp ../grid/schedule.cpp ../grid/setup.cpp ../grid/tables.cpp
  ../injection/boundary_sources.cpp ../injection/layered_response.cpp
  ../device/coupling.cpp ../device/domain.cpp
  ../stepping/blow_up_watch.cpp ../stepping/energy.cpp ../stepping/gain.cpp ../stepping/recorder.cpp ../stepping/run.cpp
  ../stepping/snapshot.cpp ../stepping/stability.cpp ../stepping/stability_bound.cpp
  ../adjoint/adjoint.cpp ../adjoint/frame_rate.cpp ../adjoint/imager.cpp ../adjoint/replay.cpp ../adjoint/sources.cpp
  benchmark.cpp packed_state.cpp solver.cpp)
target_link_libraries(sennit_sem_solver PUBLIC sennit_sem_case sennit_waves Sennit::sennit PRIVATE OpenMP::OpenMP_CXX)

# These only trace and launch kernels; optimising their many templates would only lengthen the build.
set_source_files_properties(../device/coupling.cpp ../stepping/energy.cpp PROPERTIES COMPILE_OPTIONS -O0)
