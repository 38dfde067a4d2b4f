# hipcc or ROCm's clang, as the C++ compiler, builds the kernels for GPU_TARGETS.

if(NOT CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  oriel_find_hipcc(hipcc)
  if(NOT hipcc)
    message(FATAL_ERROR "The amd platform needs hipcc. Install ROCm or the package hipcc, or name "
      "the compiler with -DCMAKE_CXX_COMPILER.")
  endif()
  set(CMAKE_CXX_COMPILER "${hipcc}")
endif()
enable_language(CXX)
if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  message(FATAL_ERROR "The amd platform needs hipcc or ROCm's clang, but the C++ compiler is "
    "${CMAKE_CXX_COMPILER}. Use -DCMAKE_CXX_COMPILER=hipcc in a new build folder.")
endif()

if(NOT GPU_TARGETS)
  set(targets ${AMDGPU_TARGETS}) # ROCm's older name for it.
  if(NOT targets)
    oriel_present_amd_gpus(targets)
  endif()
  if(NOT targets)
    set(targets gfx90a)
  endif()
  set(GPU_TARGETS "${targets}" CACHE STRING "AMD GPUs to compile for, such as gfx90a;gfx1100" FORCE)
endif()
list(TRANSFORM GPU_TARGETS PREPEND --offload-arch= OUTPUT_VARIABLE hip_options)

get_filename_component(compiler_folder "${CMAKE_CXX_COMPILER}" DIRECTORY)
set(rocm_hints HINTS "${compiler_folder}/.." ENV ROCM_PATH PATHS /opt/rocm)
find_path(ORIEL_HIP_INCLUDE_DIR hip/hip_runtime_api.h ${rocm_hints} PATH_SUFFIXES include REQUIRED)
find_library(ORIEL_HIP_LIBRARY amdhip64 ${rocm_hints} PATH_SUFFIXES lib REQUIRED)
target_include_directories(oriel_platform SYSTEM INTERFACE "${ORIEL_HIP_INCLUDE_DIR}")
target_link_libraries(oriel_platform INTERFACE "${ORIEL_HIP_LIBRARY}")
get_filename_component(hip_library_folder "${ORIEL_HIP_LIBRARY}" DIRECTORY)
set(oriel_runtime_flags "-L${hip_library_folder}" -lamdhip64)

# hipcc looks for a GPU, even when it only links, unless it is given a target.
if(CMAKE_CXX_COMPILER MATCHES "hipcc")
  target_link_options(oriel_platform INTERFACE "$<$<LINK_LANGUAGE:CXX>:${hip_options}>")
endif()

include(CheckCXXCompilerFlag)
set(CMAKE_REQUIRED_QUIET ON)
check_cxx_compiler_flag(--offload-compress ORIEL_HAS_OFFLOAD_COMPRESS)
unset(CMAKE_REQUIRED_QUIET)
if(ORIEL_HAS_OFFLOAD_COMPRESS)
  list(APPEND hip_options --offload-compress)
endif()

oriel_compile_hip_as(CXX -xhip ${hip_options} -fno-strict-aliasing -fno-exceptions -fno-rtti)

message(STATUS "Oriel: platform amd, for ${GPU_TARGETS}")
