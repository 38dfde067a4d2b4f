# A project that builds Oriel as part of itself, from ORIEL_URL or from ORIEL_FOLDER.
cmake_minimum_required(VERSION 3.22)
project(consumer C CXX)

if(ORIEL_URL)
  include(FetchContent)
  FetchContent_Declare(oriel GIT_REPOSITORY "${ORIEL_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(oriel)
else()
  add_subdirectory("${ORIEL_FOLDER}" oriel)
endif()

if(BUILD_SHARED_LIBS OR TARGET pool3d_fwd)
  message(FATAL_ERROR "Oriel has changed its parent's settings, or added its examples")
endif()

add_executable(pool ../pool.c)
target_link_libraries(pool PRIVATE oriel::oriel)
