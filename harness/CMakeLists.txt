find_package(CLI11 REQUIRED)
find_path(CEREAL cereal/cereal.hpp REQUIRED)
find_path(DYGRAPHS dygraph.min.js PATHS /usr/share/javascript/dygraphs REQUIRED)

pcclab_library(harness)
target_link_libraries(pcclab_harness
  PUBLIC pcclab_fabric nlohmann_json::nlohmann_json
  PRIVATE $<BUILD_INTERFACE:CLI11::CLI11> tomlplusplus::tomlplusplus PkgConfig::NETTLE
    Pagmo::pagmo prometheus-cpp::pull ZLIB::ZLIB ${IBVERBS} ${RDMACM} PkgConfig::HTTPLIB)
target_include_directories(pcclab_harness SYSTEM PRIVATE ${CEREAL})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM sources cli/main.cpp cli/command.cpp formats/json_stream.cpp)
# Only the back end, the large files' readers and a search's scores are on a hot path; the rest is built for a short build.
set(hot ${sources})
list(FILTER hot INCLUDE REGEX
  "^(backend/|workload/|design/traffic_model|scenario/qp_planner|formats/(line_reader|simai_workload|traces/flight))")
list(FILTER hot EXCLUDE REGEX "^backend/testbed/")
list(REMOVE_ITEM sources ${hot})
# These only direct the work of others.
set(cold ${sources})
list(FILTER cold INCLUDE REGEX "^(backend/testbed|cli|experiment|testbed|toolchain|workbench)/")
list(FILTER cold EXCLUDE REGEX "^cli/bench/")
list(REMOVE_ITEM sources ${cold})
pcclab_sources(pcclab_harness ${hot})
pcclab_sources(pcclab_harness ${sources} OPTIONS -O1)
pcclab_sources(pcclab_harness ${cold} OPTIONS -Og)
pcclab_precompile(pcclab_harness nlohmann/json.hpp)
target_sources(pcclab_harness PRIVATE cli/command.cpp formats/json_stream.cpp)
# clang-tidy takes their flags as they are, and cannot read GCC's precompiled header.
set_source_files_properties(cli/command.cpp formats/json_stream.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(cli/command.cpp cli/main.cpp PROPERTIES COMPILE_OPTIONS -Og)
set_source_files_properties(cli/command.cpp PROPERTIES COMPILE_DEFINITIONS PCCLAB_VERSION="${PROJECT_VERSION}")
# RapidJSON 1.1 adds to a null pointer to see whether its empty stack has room.
set_property(SOURCE formats/json_stream.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=pointer-overflow)

file(GLOB_RECURSE own_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  ${PROJECT_SOURCE_DIR}/pcc-api/*
  ${PROJECT_SOURCE_DIR}/firmware/*
  ${PROJECT_SOURCE_DIR}/dashboards/report/*
  ${PROJECT_SOURCE_DIR}/dashboards/workbench/*
  ${PROJECT_SOURCE_DIR}/harness/*.toml
  ${PROJECT_SOURCE_DIR}/packaging/pcclab.1.in
  ${PROJECT_SOURCE_DIR}/traces/*)
list(FILTER own_files EXCLUDE REGEX "CMakeLists.txt$|\\.clang-tidy$|\\.md$|\\.d\\.ts$")
list(TRANSFORM own_files REPLACE ".+" "\\0=${PROJECT_SOURCE_DIR}/\\0")
get_target_property(images pcclab_firmware IMAGES)
list(TRANSFORM images REPLACE ".*/(.+)" "images/\\1=\\0")
pcclab_embed(pcclab_harness ${own_files} ${images}
  dashboards/report/dygraph.js=${DYGRAPHS}/dygraph.min.js
  dashboards/report/dygraph.css=${DYGRAPHS}/dygraph.css)
add_dependencies(pcclab_harness pcclab_firmware)

add_executable(pcclab cli/main.cpp)
target_link_libraries(pcclab PRIVATE pcclab_harness)
# A sweep reuses only the runs that this very program made.
target_link_options(pcclab PRIVATE LINKER:--build-id)
