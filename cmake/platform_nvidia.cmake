# nvcc builds the kernels for CMAKE_CUDA_ARCHITECTURES. The CUDA runtime is linked statically, so
# that the library needs only the driver.

if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  oriel_find_nvcc(nvcc)
  if(NOT nvcc)
    message(FATAL_ERROR "The nvidia platform needs nvcc. Install the CUDA toolkit, or name the "
      "compiler with -DCMAKE_CUDA_COMPILER.")
  endif()
  set(CMAKE_CUDA_COMPILER "${nvcc}")
endif()

if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  oriel_present_nvidia_gpus(architectures)
  list(TRANSFORM architectures APPEND -real)
  if(NOT architectures)
    set(architectures 80) # With PTX, which the driver can compile for any later GPU.
  endif()
  set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "NVIDIA GPUs to compile for" FORCE)
endif()

enable_language(CXX)
enable_language(CUDA)
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
find_package(CUDAToolkit REQUIRED)
target_link_libraries(oriel_platform INTERFACE CUDA::cudart_static)
set(oriel_runtime_flags "-L${CUDAToolkit_LIBRARY_DIR}" -lcudart_static -ldl -lrt)

# Hopper's own instructions need the target 90a, whose code runs on the same GPUs as that of 90.
set(oriel_cuda_architectures ${CMAKE_CUDA_ARCHITECTURES})
if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
  oriel_present_nvidia_gpus(present)
  if(oriel_cuda_architectures STREQUAL "native" AND "90" IN_LIST present)
    list(TRANSFORM present APPEND -real OUTPUT_VARIABLE oriel_cuda_architectures)
  endif()
  list(TRANSFORM oriel_cuda_architectures REPLACE "^90-real$" "90a-real")
  list(TRANSFORM oriel_cuda_architectures REPLACE "^90$" "90a-real;90-virtual")
endif()

oriel_compile_hip_as(CUDA -Xfatbin=-compress-all -Xcompiler=-fno-exceptions,-fno-rtti)

message(STATUS "Oriel: platform nvidia, for ${CMAKE_CUDA_ARCHITECTURES}")
