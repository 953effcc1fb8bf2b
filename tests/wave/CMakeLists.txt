sennit_add_test(wave
  SOURCES support.cpp adjoint_test.cpp analytic_test.cpp classes_test.cpp device_test.cpp division_test.cpp energy_test.cpp
    layers_test.cpp mesh_test.cpp
    placement_test.cpp plane_wave_test.cpp precision_test.cpp ranks_test.cpp reference_test.cpp stability_test.cpp
  LIBRARIES sennit_sem_solver)
