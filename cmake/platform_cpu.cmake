# The host's C++ compiler builds the kernels, and the emulator runs them.

enable_language(CXX)

find_package(Threads REQUIRED)
target_link_libraries(oriel_platform INTERFACE Threads::Threads)

# There are hundreds of instances, and a first build must be quick: -O1 rather than -O3. Kernels
# view shared memory as several types, as GPU compilers let them.
set(optimisation -O1)
if(ORIEL_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Sanitized kernels compile in a third of the time at -Og, and run no slower. That level follows
  # too little of the flow to tell what is uninitialised.
  set(optimisation "-Og$<SEMICOLON>-Wno-maybe-uninitialized")
endif()
oriel_compile_hip_as(CXX "$<$<NOT:$<CONFIG:Debug>>:${optimisation}>"
  -fno-strict-aliasing -fno-exceptions -fno-rtti)

if(ORIEL_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -fno-omit-frame-pointer "$<$<CONFIG:Release>:-g1>")
  # These checks take a third of the kernels' compile time, and AddressSanitizer stops the same
  # faults at the access.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fno-sanitize=null,object-size,pointer-overflow>")
  add_compile_options("$<$<CONFIG:Release>:-O1>") # Sanitized C compiles slowly at -O3.
  add_compile_options(-ftls-model=initial-exec) # Intercepted lookups would take a fifth of a test.
  add_link_options(${sanitizers})
endif()

message(STATUS "Oriel: platform cpu, which emulates a GPU")
