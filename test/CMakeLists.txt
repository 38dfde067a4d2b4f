# The same tests on every platform. Each program makes one GPU context, so there are only as many
# as keep `ctest -j` busy.
if(NOT TARGET oriel_reference)
  add_subdirectory(../example/reference reference)
endif()

add_library(oriel_test_support STATIC
  support/buffer.c
  support/conv_bwd.c
  support/conv_fwd.c
  support/conv_transposed.c
  support/draw.c
  support/example.c
  support/family.c
  support/gradient.c
  support/large.c
  support/ledger.c
  support/plan.c
  support/pool_bwd.c
  support/pool_fwd.c
  support/problem.c
  support/refusal.c
  support/run.c
  support/sketch.c
  support/suite.c
  support/trial.c)
target_link_libraries(oriel_test_support PUBLIC oriel_reference Check::check)
oriel_warnings(oriel_test_support)

function(oriel_test_program name)
  add_executable(test_${name} test_${name}.c)
  target_link_libraries(test_${name} PRIVATE oriel_test_support)
  oriel_warnings(test_${name})
endfunction()

# One that compiles kernels of its own.
function(oriel_header_test name)
  add_executable(test_${name})
  oriel_hip_sources(test_${name} test_${name}.hip)
  target_link_libraries(test_${name} PRIVATE oriel_test_support)
  oriel_warnings(test_${name})
endfunction()

# The cost makes these long jobs start first.
oriel_test_program(instances)
foreach(tag pool conv dense pool_bwd data weight coverage)
  add_test(NAME instances_${tag} COMMAND test_instances)
  set_tests_properties(instances_${tag} PROPERTIES ENVIRONMENT CK_INCLUDE_TAGS=${tag} COST 10)
endforeach()

# The emulator has every vendor's matrix instruction, each at its own wave size.
if(ORIEL_PLATFORM STREQUAL "cpu" AND NOT ORIEL_SANITIZE)
  set(units none none mma mfma2 mfma wmma3 wmma4)
  set(wave_sizes 32 64 32 64 64 32 32)
  foreach(unit lanes IN ZIP_LISTS units wave_sizes)
    set(settings ORIEL_CPU_MATRIX_UNIT=${unit} ORIEL_CPU_WAVE_SIZE=${lanes})
    add_test(NAME matrix_${unit}_${lanes} COMMAND test_instances)
    set_tests_properties(matrix_${unit}_${lanes} PROPERTIES
      ENVIRONMENT "CK_INCLUDE_TAGS=units;ORIEL_TEST_ROUNDS=30;${settings}")
    add_test(NAME accuracy_${unit}_${lanes} COMMAND test_accuracy)
    set_tests_properties(accuracy_${unit}_${lanes} PROPERTIES
      ENVIRONMENT "CK_INCLUDE_TAGS=matrix;${settings}")
  endforeach()
endif()

set(names large long_sums pool_rules conv_rules boundaries separable wide_layers wide_groups locality
          running races planning parts errors reference accuracy batches platform adaptive
          pool_gradients conv_gradients transposed gradient_errors stage_rules batch_norm)
if(NOT ORIEL_SANITIZE)
  list(APPEND names long_axes) # It is about launch limits, and would take minutes sanitized.
endif()
if(ORIEL_PLATFORM STREQUAL "cpu")
  # Only the emulator fails on request, maps terabytes, and can look like other GPUs.
  list(APPEND names faults strides gpu_families)
endif()
foreach(name IN LISTS names)
  oriel_test_program(${name})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

# Runs a program on an emulated Hopper. Further arguments are settings.
function(oriel_hopper_test name program)
  add_test(NAME hopper_${name} COMMAND test_${program})
  set_tests_properties(hopper_${name} PROPERTIES
    ENVIRONMENT "ORIEL_CPU_MATRIX_UNIT=wgmma;ORIEL_CPU_WAVE_SIZE=32;${ARGN}" COST 5)
endfunction()

if(ORIEL_PLATFORM STREQUAL "cpu")
  set(rounds $<IF:$<BOOL:${ORIEL_SANITIZE}>,15,60>)
  oriel_hopper_test(layers instances CK_INCLUDE_TAGS=units ORIEL_TEST_ROUNDS=${rounds})
  oriel_hopper_test(data instances CK_RUN_CASE=data_dense_layers)
  oriel_hopper_test(weights wide_layers CK_RUN_CASE=random_weight_gradients_match_the_reference
                    ORIEL_TEST_ROUNDS=${rounds})
  oriel_hopper_test(wide_weights wide_layers CK_RUN_CASE=wide_weight_gradients_match_the_reference
                    ORIEL_TEST_ROUNDS=15)
  oriel_hopper_test(wide wide_layers CK_RUN_CASE=random_layers_match_the_reference
                    ORIEL_TEST_ROUNDS=10)
  oriel_hopper_test(groups wide_groups ORIEL_TEST_ROUNDS=${rounds})
  oriel_hopper_test(phases wide_layers CK_RUN_CASE=random_data_gradients_match_the_reference
                    ORIEL_TEST_ROUNDS=10)
endif()
if(ORIEL_PLATFORM STREQUAL "cpu" AND NOT ORIEL_SANITIZE)
  oriel_hopper_test(boxes wide_layers CK_RUN_CASE=every_size_of_box_is_multiplied)
  oriel_hopper_test(unaligned wide_layers CK_RUN_CASE=any_tensor_may_be_unaligned)
  oriel_hopper_test(copies wide_layers
                    CK_RUN_CASE=tensors_are_copied_only_within_the_callers_allowance)
  oriel_hopper_test(rules conv_rules)
  oriel_hopper_test(stage stage_rules)
  oriel_hopper_test(accuracy accuracy CK_INCLUDE_TAGS=matrix)
  oriel_hopper_test(strides strides CK_RUN_CASE=offsets_keep_64_bits_through_later_turns_of_a_loop)
endif()

if(ORIEL_PLATFORM STREQUAL "cpu" AND NOT ORIEL_SANITIZE)
  oriel_header_test(header_types)
  add_test(NAME header_types COMMAND test_header_types)
  oriel_header_test(output_stage)
  oriel_hopper_test(output_stage output_stage)
endif()

if(ORIEL_PLATFORM STREQUAL "cpu")
  oriel_header_test(schedule)
  add_test(NAME schedule COMMAND test_schedule)
  target_link_libraries(test_gpu_families PRIVATE oriel::platform)
endif()

oriel_hip_sources(test_platform test_platform.hip)
target_link_libraries(test_running PRIVATE oriel::platform)

add_executable(test_c99 test_c99.c)
target_link_libraries(test_c99 PRIVATE oriel::oriel)
target_compile_options(test_c99 PRIVATE -pedantic-errors)
set_target_properties(test_c99 PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
oriel_warnings(test_c99)
add_test(NAME c99 COMMAND test_c99)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../README.md)
file(READ ../README.md readme)
string(REGEX MATCH "```c\n([^`]*)```" block "${readme}")
set(program "${CMAKE_MATCH_1}")
file(CONFIGURE OUTPUT readme.c CONTENT "@program@" @ONLY)
add_executable(test_readme "${CMAKE_CURRENT_BINARY_DIR}/readme.c")
target_link_libraries(test_readme PRIVATE oriel::oriel)
oriel_warnings(test_readme)
add_test(NAME readme COMMAND test_readme)
set_tests_properties(readme PROPERTIES PASS_REGULAR_EXPRESSION "^14 16\n$")

# The test is skipped if no Python has the module.
function(oriel_python_test name module script)
  add_test(NAME ${name} COMMAND sh "${PROJECT_SOURCE_DIR}/test/with_python.sh" ${module}
                                "${CMAKE_CURRENT_SOURCE_DIR}/${script}" ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
    "PYTHONPATH=${PROJECT_SOURCE_DIR}/example/bench:${PROJECT_SOURCE_DIR}/python")
endfunction()

if(ORIEL_BUILD_EXAMPLES)
  add_subdirectory(cli)
  add_subdirectory(conformance)
  add_subdirectory(fuzz)
endif()
