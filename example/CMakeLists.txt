# The example programs and the benchmark. They are C, and use only the public API.
if(NOT TARGET oriel_reference)
  add_subdirectory(reference)
endif()

function(oriel_example_settings target)
  target_compile_features(${target} PUBLIC c_std_11)
  if(COMMAND oriel_warnings)
    oriel_warnings(${target})
  endif()
endfunction()

add_library(
  oriel_example_common STATIC
  common/arguments.c
  common/example.c
  common/failure.c
  common/host_tensor.c
  common/input_file.c
  common/npy.c
  common/npy_header.c
  common/operands.c
  common/options.c
  common/output_files.c
  common/problem.c
  common/text.c
  common/timing.c
  common/verify.c)
target_compile_definitions(oriel_example_common PUBLIC _XOPEN_SOURCE=700 _FILE_OFFSET_BITS=64)
target_link_libraries(oriel_example_common PUBLIC oriel_reference)
oriel_example_settings(oriel_example_common)

foreach(program pool3d_fwd maxpool2d_fwd conv3d_fwd conv2d_fwd)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE oriel_example_common)
  oriel_example_settings(${program})
endforeach()

# Each of these defines `solve`, so a program links only one, and declares it itself.
foreach(operation conv3d conv2d maxpool2d)
  add_library(oriel_solve_${operation} STATIC solve/${operation}.c)
  target_link_libraries(oriel_solve_${operation} PUBLIC oriel::oriel)
  oriel_example_settings(oriel_solve_${operation})
  target_compile_options(oriel_solve_${operation} PRIVATE -Wno-missing-prototypes)
endforeach()

add_subdirectory(bench)
