find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} support/*.cpp)
add_library(pcclab_test_support)
pcclab_sources(pcclab_test_support ${sources})
target_include_directories(pcclab_test_support PUBLIC .)
target_link_libraries(pcclab_test_support PUBLIC pcclab_harness pcclab_systemc GTest::gmock rapidcheck PkgConfig::HTTPLIB)
# The time goes into the libraries, so optimising the tests would only lengthen the build.
target_compile_options(pcclab_test_support PUBLIC -O0 -Wno-sign-compare ${PCCLAB_COLD_FLAGS})
target_compile_definitions(pcclab_test_support PUBLIC
  PCCLAB_PROGRAM="$<TARGET_FILE:pcclab>"
  PCCLAB_CXX_FLAGS="${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}"
  PCCLAB_BINARY_DIR="${PROJECT_BINARY_DIR}"
  PCCLAB_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(FILTER sources EXCLUDE REGEX "^soft-roce/")
add_executable(pcclab_tests)
pcclab_sources(pcclab_tests ${sources})
pcclab_precompile(pcclab_tests gmock/gmock.h nlohmann/json.hpp)

# These need RDMA devices, so they are a program of their own, which runs whole in one virtual machine.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} soft-roce/*.cpp)
add_executable(pcclab_soft_roce_tests)
pcclab_sources(pcclab_soft_roce_tests ${sources})

# Those that start threads, for ./dev races.
add_executable(pcclab_race_tests EXCLUDE_FROM_ALL fabric-model/properties_test.cpp harness/threads_test.cpp)

foreach(program pcclab_tests pcclab_soft_roce_tests pcclab_race_tests)
  # SystemC has a main too, and the first on the line is taken.
  target_link_libraries(${program} PRIVATE GTest::gmock_main pcclab_test_support pcclab_cli)
  add_dependencies(${program} pcclab)
endforeach()

# tests/install builds the examples against an installation. This gives clang-tidy their flags.
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*/*.cpp ${PROJECT_SOURCE_DIR}/firmware/starter-window/test/*.cpp)
add_library(pcclab_examples_apart OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(pcclab_examples_apart PRIVATE ${PROJECT_SOURCE_DIR}/firmware/starter/test)
target_link_libraries(pcclab_examples_apart PRIVATE pcclab_harness pcclab_systemc)

# Its cost makes it start first, beside the others.
add_test(NAME SoftRoce COMMAND ${PROJECT_SOURCE_DIR}/tools/with-soft-roce $<TARGET_FILE:pcclab_soft_roce_tests>)
set_tests_properties(SoftRoce PROPERTIES LABELS vm TIMEOUT 3000 COST 1000)

add_subdirectory(python)

# These build other projects, or make large or many runs of code that the quick tests cover too.
string(JOIN : slow
  Each/ManualPage.* Each/Example.* Installation.* Exports.* Samples.* Program.RunsSimAisSamples
  Judging.* CompareSuite.* Program.*Validation* Resuming.AValidation* TopologyCommands.Search*
  ReadyByName.* ReadyScenarios.AllLoad* ManyJobs.* ZCubes.* Incast.Of256*
  TheHybridBackEnd.SkipsUnderNscc* WindowFirmware.OfTheStarter*
  EveryKey.* Qwen3.* ASingleQueue.* OnTheHybridBackend.* Pages.OfAHybridRun* ReportPage.* Pages.OfASweep*
  EveryKindOfTopology.CarriesAnAlltoAll* HybridBackend.ScalesQueues* FailIfWorse.PassesAHarmless* Sizing.ShowsEvents*
  HybridBackend.HasOneOfLike* HybridBackend.SlowsLike* HybridBackend.WaitsForWindows* AHybridRunWithALeader.*
  WorkbenchPage.ShowsWhatFirmwareSaid* CheckedBuild.FindsNothingInTheSources* FirmwareTools.StressFindsNothing*
  Saving.Fifty* Checkpoints.LetAPreempted* Checkpoints.OfEachSignal* OverMpi_RapidCheck.* OverMpi.AStall*
  OverMpi.AJobMayHave* OverMpi.ASignal* OverMpi.AProcessThatDies* *OnARealSlurm* Firmware/UnderClang.* Algorithms.EachFill*)
# For a longer search, run build/bin/pcclab_tests with RC_PARAMS of your own.
set(PCCLAB_PROPERTY_CASES 60 CACHE STRING "The seeded cases that each property test runs")
set(properties TIMEOUT 600 ENVIRONMENT "RC_PARAMS=seed=1 max_success=${PCCLAB_PROPERTY_CASES}")
gtest_discover_tests(pcclab_tests DISCOVERY_MODE PRE_TEST TEST_FILTER ${slow} PROPERTIES ${properties} LABELS slow)
gtest_discover_tests(pcclab_tests DISCOVERY_MODE PRE_TEST TEST_FILTER -${slow} PROPERTIES ${properties})
