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

oriel_compile_hip_as(CUDA -Xfatbin=-compress-all -Xcompiler=-fno-exceptions,-fno-rtti)

message(STATUS "Oriel: platform nvidia, for ${CMAKE_CUDA_ARCHITECTURES}")

# Each release of ROCm's HIP-on-CUDA headers compiles with only some releases of CUDA.
function(oriel_try_hip_on_cuda result)
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  set(includes "${PROJECT_SOURCE_DIR}/include" "${ORIEL_HIP_ON_CUDA_DIR}" ${CUDAToolkit_INCLUDE_DIRS})
  try_compile(${result} "${PROJECT_BINARY_DIR}/hip_on_cuda"
    SOURCES "${PROJECT_SOURCE_DIR}/device/runtime.c" "${PROJECT_SOURCE_DIR}/device/timing.c"
    CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${includes}"
    COMPILE_DEFINITIONS -D__HIP_PLATFORM_NVIDIA__ -Werror=implicit-function-declaration)
endfunction()

find_path(ORIEL_HIP_ON_CUDA_DIR hip/nvidia_detail/nvidia_hip_runtime_api.h
  HINTS ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES include)
if(NOT ORIEL_HIP_ON_CUDA_DIR)
  message(STATUS "Oriel: HIP's names from Oriel's own header, as ROCm's were not found")
  return()
endif()
oriel_try_hip_on_cuda(ORIEL_HIP_ON_CUDA_COMPILES)
if(ORIEL_HIP_ON_CUDA_COMPILES)
  message(STATUS "Oriel: HIP's names from ROCm's headers in ${ORIEL_HIP_ON_CUDA_DIR}")
  target_include_directories(oriel_platform SYSTEM INTERFACE "${ORIEL_HIP_ON_CUDA_DIR}")
  target_compile_definitions(oriel_platform INTERFACE __HIP_PLATFORM_NVIDIA__)
else()
  message(STATUS "Oriel: HIP's names from Oriel's own header, as ROCm's in "
    "${ORIEL_HIP_ON_CUDA_DIR} do not compile with CUDA ${CUDAToolkit_VERSION}")
endif()
