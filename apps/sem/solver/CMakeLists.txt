add_library(sennit_sem_solver STATIC
  adjoint.cpp assembly.cpp attenuation.cpp benchmark.cpp blow_up_watch.cpp box_tree.cpp conformity.cpp coupling.cpp domain.cpp flux.cpp force_kernel.cpp frame_rate.cpp gain.cpp grid.cpp halo.cpp imager.cpp locator.cpp
  numbering.cpp parallel.cpp physics.cpp placement.cpp recorder.cpp replay.cpp run.cpp schedule.cpp shape.cpp snapshot.cpp solver.cpp stability.cpp
  survey.cpp time_functions.cpp topology.cpp tuning.cpp)
target_link_libraries(sennit_sem_solver PUBLIC sennit_sem_case Sennit::sennit PRIVATE OpenMP::OpenMP_CXX)

# These only trace and launch kernels; optimising their many templates would only lengthen the build.
set_source_files_properties(flux.cpp force_kernel.cpp coupling.cpp PROPERTIES COMPILE_OPTIONS -O0)
