find_path(DYGRAPHS dygraph.min.js PATHS /usr/share/javascript/dygraphs REQUIRED)

# What every folder is compiled with. Its precompiled header serves them all.
set(pcclab_include_root ${CMAKE_CURRENT_SOURCE_DIR})
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(pcclab_harness_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_include_directories(pcclab_harness_headers PUBLIC .)
target_link_libraries(pcclab_harness_headers PUBLIC pcclab_fabric nlohmann_json::nlohmann_json)
target_compile_options(pcclab_harness_headers PRIVATE ${PCCLAB_OPTIMIZE})
pcclab_precompile(pcclab_harness_headers nlohmann/json.hpp
  fabric/faults.hpp fabric/settings.hpp routing/routes.hpp support/error.hpp support/text.hpp units/quantity_text.hpp)

# In the order of dependence. Each folder's CMakeLists.txt has its flags, and the folders that it uses.
foreach(folder system document workload formats toolchain scenario results recording backend observe devtools experiment
    inspect workbench validation bench)
  add_subdirectory(${folder})
endforeach()

pcclab_library(harness)
target_link_libraries(pcclab_harness PUBLIC pcclab_fabric nlohmann_json::nlohmann_json)
get_property(folders GLOBAL PROPERTY pcclab_folders)
foreach(folder IN LISTS folders)
  get_target_property(libraries ${folder} LINK_LIBRARIES)
  list(REMOVE_ITEM libraries pcclab_harness_headers)
  target_sources(pcclab_harness PRIVATE $<TARGET_OBJECTS:${folder}>)
  target_link_libraries(pcclab_harness PRIVATE ${libraries})
endforeach()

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

# The command line is no part of the library.
add_subdirectory(cli)
add_executable(pcclab main.cpp)
target_link_libraries(pcclab PRIVATE pcclab_cli pcclab_harness)
# A sweep reuses only the runs that this very program made.
target_link_options(pcclab PRIVATE LINKER:--build-id)
add_subdirectory(mpi)
