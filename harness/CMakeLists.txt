find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(pagmo REQUIRED)
# The shared library fills its benchmark problems' tables as it loads, which costs every run 13 ms and 35 MB.
find_library(PAGMO_ARCHIVE libpagmo.a)
find_library(TBB_LIBRARY tbb)
if(PAGMO_ARCHIVE AND TBB_LIBRARY)
  set_property(TARGET Pagmo::pagmo PROPERTY IMPORTED_LOCATION_NONE ${PAGMO_ARCHIVE})
  set_property(TARGET Pagmo::pagmo APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${TBB_LIBRARY})
endif()
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET GLOBAL cpp-httplib)
pkg_check_modules(NETTLE REQUIRED IMPORTED_TARGET nettle)
find_library(IBVERBS ibverbs REQUIRED)
find_library(RDMACM rdmacm REQUIRED)
find_path(CEREAL cereal/cereal.hpp REQUIRED)
find_path(DYGRAPHS dygraph.min.js PATHS /usr/share/javascript/dygraphs REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM sources cli/main.cpp)
add_library(pcclab_harness ${sources})
target_include_directories(pcclab_harness PUBLIC .)
target_link_libraries(pcclab_harness
  PUBLIC pcclab_fabric nlohmann_json::nlohmann_json
  PRIVATE CLI11::CLI11 tomlplusplus::tomlplusplus PkgConfig::NETTLE
    Pagmo::pagmo prometheus-cpp::pull ZLIB::ZLIB ${IBVERBS} ${RDMACM})
target_include_directories(pcclab_harness SYSTEM PRIVATE ${CEREAL})
# The tests speak HTTP too.
target_link_libraries(pcclab_harness PUBLIC PkgConfig::HTTPLIB)
set_source_files_properties(cli/command.cpp PROPERTIES COMPILE_DEFINITIONS PCCLAB_VERSION="${PROJECT_VERSION}")

# Only the back end, the large files' readers and a search's scores are on a hot path; the rest is built for a short build.
get_target_property(cold_sources pcclab_harness SOURCES)
list(FILTER cold_sources EXCLUDE REGEX
  "^(backend/|workload/|design/traffic_model|scenario/qp_planner|formats/(json_stream|line_reader|simai_workload|traces/flight))")
file(GLOB testbed_sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} backend/testbed/*.cpp)
set_source_files_properties(${cold_sources} ${testbed_sources} cli/main.cpp PROPERTIES COMPILE_OPTIONS -O1)
# RapidJSON 1.1 adds to a null pointer to see whether its empty stack has room.
set_property(SOURCE formats/json_stream.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=pointer-overflow)

file(GLOB_RECURSE own_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  ${PROJECT_SOURCE_DIR}/pcc-api/*
  ${PROJECT_SOURCE_DIR}/firmware/*
  ${PROJECT_SOURCE_DIR}/dashboards/report/*
  ${PROJECT_SOURCE_DIR}/dashboards/workbench/*
  ${PROJECT_SOURCE_DIR}/harness/*.toml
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
