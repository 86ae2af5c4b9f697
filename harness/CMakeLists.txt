find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
pkg_check_modules(NETTLE REQUIRED IMPORTED_TARGET nettle)
find_path(DYGRAPHS dygraph.min.js PATHS /usr/share/javascript/dygraphs REQUIRED)

add_library(pcclab_harness
  backend/deployment.cpp
  backend/packet_backend.cpp
  backend/packet_transport.cpp
  backend/qp_planner.cpp
  backend/queue_watch.cpp
  backend/recorder.cpp
  backend/tally.cpp
  cli/batch.cpp
  cli/bench_command.cpp
  cli/compare_command.cpp
  cli/console.cpp
  cli/firmware_commands.cpp
  cli/inspect_command.cpp
  cli/run_command.cpp
  cli/validate_command.cpp
  document/section.cpp
  document/toml_text.cpp
  document/value.cpp
  formats/detect.cpp
  formats/flow_files.cpp
  formats/hpcc_config.cpp
  formats/line_reader.cpp
  formats/simai_workload.cpp
  formats/topology_file.cpp
  results/data_files.cpp
  results/findings.cpp
  results/hpcc_files.cpp
  results/json.cpp
  results/report.cpp
  results/staged_folder.cpp
  results/stored_run.cpp
  results/summary.cpp
  results/tables.cpp
  scenario/fabric_keys.cpp
  scenario/fault_keys.cpp
  scenario/firmware_choice.cpp
  scenario/firmware_keys.cpp
  scenario/flow_keys.cpp
  scenario/hpcc_import.cpp
  scenario/job_keys.cpp
  scenario/keys.cpp
  scenario/load.cpp
  scenario/parameters.cpp
  scenario/read.cpp
  scenario/scenario.cpp
  scenario/topology_keys.cpp
  system/embedded.cpp
  system/files.cpp
  system/process.cpp
  system/table.cpp
  toolchain/firmware_file.cpp
  toolchain/source_tree.cpp
  validation/collective_checks.cpp
  validation/fault_checks.cpp
  validation/fluid_checks.cpp
  validation/fluid_models.cpp
  validation/incast_checks.cpp
  validation/ns3_checks.cpp
  workload/collective.cpp
  workload/collective_run.cpp
  workload/communicator.cpp
  workload/flow_job.cpp
  workload/placement.cpp
  workload/program_job.cpp
  workload/traffic.cpp
  workload/training.cpp)
target_include_directories(pcclab_harness PUBLIC .)
target_link_libraries(pcclab_harness
  PUBLIC pcclab_fabric nlohmann_json::nlohmann_json
  PRIVATE tomlplusplus::tomlplusplus PkgConfig::NETTLE)

# Only the back end is on a run's hot path; the rest is built for a short build.
get_target_property(cold_sources pcclab_harness SOURCES)
list(FILTER cold_sources EXCLUDE REGEX "^(backend|workload)/")
set_source_files_properties(${cold_sources} cli/main.cpp PROPERTIES COMPILE_OPTIONS -O1)

file(GLOB_RECURSE own_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  ${PROJECT_SOURCE_DIR}/pcc-api/*
  ${PROJECT_SOURCE_DIR}/firmware/*
  ${PROJECT_SOURCE_DIR}/dashboards/report/*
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
target_link_libraries(pcclab PRIVATE pcclab_harness CLI11::CLI11)
target_compile_definitions(pcclab PRIVATE PCCLAB_VERSION="${PROJECT_VERSION}")
