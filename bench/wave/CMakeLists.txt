sennit_add_benchmark(wave SOURCES wave.cpp LIBRARIES sennit_sem_solver)
