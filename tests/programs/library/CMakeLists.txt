# A user's project, which finds the library as an installed one.
cmake_minimum_required(VERSION 3.22)
project(counter LANGUAGES C Fortran)

find_package(rankwise REQUIRED)
find_package(MPI REQUIRED COMPONENTS Fortran)
add_executable(counter counter.f90 ${RANKWISE_FORTRAN_MODULE})
target_link_libraries(counter PRIVATE rankwise::rankwise MPI::MPI_Fortran)
