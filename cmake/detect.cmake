# Which GPUs this machine has, and where their compilers are.

# Compute capabilities, such as 90.
function(oriel_present_nvidia_gpus result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
    RESULT_VARIABLE failed OUTPUT_VARIABLE report ERROR_QUIET)
  set(gpus "")
  if(NOT failed)
    string(REPLACE "." "" report "${report}")
    string(REGEX MATCHALL "[0-9]+" gpus "${report}")
    list(REMOVE_DUPLICATES gpus)
  endif()
  set(${result} "${gpus}" PARENT_SCOPE)
endfunction()

# Targets, such as gfx90a. The driver writes that one as 90010: two decimal digits for each of the
# name's last two hexadecimal ones. A CPU's node has version 0.
function(oriel_present_amd_gpus result)
  set(gpus "")
  file(GLOB nodes /sys/class/kfd/kfd/topology/nodes/*/properties)
  foreach(node IN LISTS nodes)
    # In a container, the nodes of other people's GPUs cannot be read.
    execute_process(COMMAND cat "${node}" OUTPUT_VARIABLE properties ERROR_QUIET)
    if(properties MATCHES "gfx_target_version ([1-9][0-9]*)")
      math(EXPR major "${CMAKE_MATCH_1} / 10000")
      math(EXPR minor "${CMAKE_MATCH_1} / 100 % 100")
      math(EXPR stepping "${CMAKE_MATCH_1} % 100" OUTPUT_FORMAT HEXADECIMAL)
      string(REPLACE "0x" "" stepping ${stepping})
      list(APPEND gpus gfx${major}${minor}${stepping})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES gpus)
  set(${result} "${gpus}" PARENT_SCOPE)
endfunction()

function(oriel_find_nvcc result)
  find_program(oriel_nvcc nvcc NO_CACHE
    HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
  set(${result} "${oriel_nvcc}" PARENT_SCOPE)
endfunction()

function(oriel_find_hipcc result)
  find_program(oriel_hipcc hipcc NO_CACHE HINTS ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES bin)
  set(${result} "${oriel_hipcc}" PARENT_SCOPE)
endfunction()

function(oriel_default_platform result)
  oriel_present_nvidia_gpus(nvidia_gpus)
  oriel_present_amd_gpus(amd_gpus)
  oriel_find_nvcc(nvcc)
  oriel_find_hipcc(hipcc)
  if(nvidia_gpus AND (nvcc OR CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX}))
    set(platform nvidia)
  elseif((amd_gpus AND hipcc) OR "${CMAKE_CXX_COMPILER};$ENV{CXX}" MATCHES "hipcc|amdclang")
    set(platform amd)
  else()
    set(platform cpu)
    if(nvidia_gpus OR amd_gpus)
      message(WARNING "This machine has a GPU but not its compiler, so Oriel will only emulate "
        "one. Install the CUDA toolkit (NVIDIA) or ROCm (AMD), then use a new build folder.")
    endif()
  endif()
  set(${result} ${platform} PARENT_SCOPE)
endfunction()
