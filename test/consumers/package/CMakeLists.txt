# A C project that finds an installed Oriel.
cmake_minimum_required(VERSION 3.22)
project(consumer C)

find_package(oriel 0.1 REQUIRED)
add_executable(pool ../pool.c)
target_link_libraries(pool PRIVATE oriel::oriel)

# The header-only target gives the include path, and nothing to link.
add_library(headers_only OBJECT ../pool.c)
target_link_libraries(headers_only PRIVATE oriel::headers)
get_target_property(libraries oriel::headers INTERFACE_LINK_LIBRARIES)
if(libraries)
  message(FATAL_ERROR "oriel::headers links ${libraries}")
endif()
