# Finds Check, the test framework, as Check::check. Static libraries come first, so that the tests
# run on a machine without it. Where it is not installed, set the three cache variables.

find_path(CHECK_INCLUDE_DIR check.h DOC "The folder with check.h and check_stdint.h")
find_library(CHECK_LIBRARY NAMES libcheck_pic.a check DOC "Check's library")
find_library(CHECK_SUBUNIT_LIBRARY NAMES libsubunit.a subunit DOC "What Debian's Check depends on")

if(NOT CHECK_INCLUDE_DIR OR NOT CHECK_LIBRARY)
  string(CONCAT advice "The tests need Check. Install it (apt-get install check), or set "
    "CHECK_INCLUDE_DIR, CHECK_LIBRARY and CHECK_SUBUNIT_LIBRARY, and run cmake again.")
  message(STATUS "Oriel: building no tests. ${advice}")
  # Otherwise ctest would succeed, having run nothing.
  add_test(NAME tests_need_check COMMAND ${CMAKE_COMMAND} -E echo "${advice}")
  set_tests_properties(tests_need_check PROPERTIES WILL_FAIL ON)
  return()
endif()

find_package(Threads REQUIRED)
add_library(Check::check INTERFACE IMPORTED)
target_include_directories(Check::check INTERFACE "${CHECK_INCLUDE_DIR}")
target_link_libraries(Check::check INTERFACE "${CHECK_LIBRARY}")
if(CHECK_SUBUNIT_LIBRARY)
  target_link_libraries(Check::check INTERFACE "${CHECK_SUBUNIT_LIBRARY}")
endif()
target_link_libraries(Check::check INTERFACE m rt Threads::Threads)
