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

oriel_compile_hip_as(CUDA -Xfatbin=-compress-all -Xcompiler=-fno-exceptions,-fno-rtti)

message(STATUS "Oriel: platform nvidia, for ${CMAKE_CUDA_ARCHITECTURES}")
