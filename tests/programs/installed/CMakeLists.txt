# Somebody else's project, which knows Assay only as installed.
cmake_minimum_required(VERSION 3.18)
project(user C)
find_package(Assay 0.1 REQUIRED COMPONENTS ${PARTS})

add_executable(serial serial.c)
target_link_libraries(serial PRIVATE Assay::assay)
add_custom_target(profile COMMAND Assay::command run -q -o rec --force -- $<TARGET_FILE:serial>
                  VERBATIM)

if(fortran IN_LIST PARTS)
  enable_language(Fortran)
  add_executable(fortran fortran.f90)
  target_link_libraries(fortran PRIVATE Assay::assay)
endif()

if(mpi IN_LIST PARTS)
  find_package(MPI REQUIRED COMPONENTS C)
  add_executable(parallel parallel.c)
  target_link_libraries(parallel PRIVATE Assay::mpi MPI::MPI_C)
endif()
