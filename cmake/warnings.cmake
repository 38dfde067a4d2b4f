# oriel_warnings(target): the project's warnings, which are errors under ORIEL_WERROR.
function(oriel_warnings target)
  set(host -Wall -Wextra -Wshadow -Wformat=2)
  set(c_only -Wpedantic -Wstrict-prototypes -Wmissing-prototypes -Wvla)
  set(nvcc_only "")
  if(ORIEL_WERROR)
    list(APPEND host -Werror)
    list(APPEND nvcc_only -Werror=all-warnings)
  endif()
  list(TRANSFORM host PREPEND -Xcompiler= OUTPUT_VARIABLE host_through_nvcc)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:C>:${host};${c_only}>"
    "$<$<COMPILE_LANGUAGE:CXX>:${host}>"
    "$<$<COMPILE_LANGUAGE:CUDA>:${host_through_nvcc};${nvcc_only}>")
endfunction()
