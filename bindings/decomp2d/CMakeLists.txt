# The modules named decomp_2d*, factor and pencil_extras are public. Those named pencil_d2d_* are their parts.
add_library(decomp2d STATIC
  constants.F90 mpi.f90 factor.f90 c_interface.f90 views.F90 mesh.f90 log.f90 coarse.f90
  arrays.F90 decomp_2d.f90 fft.f90 mpi_io.f90 io_typed.F90 io.f90 plan.f90 bricks.f90 formats.F90 extras.F90
  file_open.c huge_pages.c world.c ${go_object})
set_source_files_properties(${go_object} PROPERTIES GENERATED ON)
target_link_libraries(decomp2d PRIVATE pencil_c MPI::MPI_Fortran)
target_compile_definitions(decomp2d PRIVATE
  $<$<BOOL:${DOUBLE_PRECISION}>:DOUBLE_PREC> $<$<BOOL:${SINGLE_PRECISION_OUTPUT}>:SAVE_SINGLE>)
set_target_properties(decomp2d PROPERTIES Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/modules)

install(TARGETS decomp2d DESTINATION lib)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/modules/ DESTINATION include)
install_package(decomp2d lib/decomp2d)
