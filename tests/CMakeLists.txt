find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
list(FILTER sources EXCLUDE REGEX "/tests/soft-roce/")
add_executable(pcclab_tests ${sources})
# These need RDMA devices, so they are a program of their own, which runs whole in one virtual machine.
file(GLOB sources CONFIGURE_DEPENDS soft-roce/*.cpp)
add_executable(pcclab_soft_roce_tests ${sources}
  support/background.cpp support/made_up_card.cpp support/simulation.cpp support/workspace.cpp)

foreach(program pcclab_tests pcclab_soft_roce_tests)
  target_include_directories(${program} PRIVATE .)
  target_link_libraries(${program} PRIVATE pcclab_harness GTest::gmock_main rapidcheck)
  # The time goes into the libraries, so optimising the tests would only lengthen the build.
  target_compile_options(${program} PRIVATE -O0 -Wno-sign-compare)
  target_compile_definitions(${program} PRIVATE
    PCCLAB_PROGRAM="$<TARGET_FILE:pcclab>"
    PCCLAB_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  add_dependencies(${program} pcclab)
endforeach()

# Its cost makes it start first, beside the others.
add_test(NAME SoftRoce COMMAND ${PROJECT_SOURCE_DIR}/tools/with-soft-roce $<TARGET_FILE:pcclab_soft_roce_tests>)
set_tests_properties(SoftRoce PROPERTIES LABELS vm TIMEOUT 3000 COST 1000)

# For a longer search, run build/bin/pcclab_tests with RC_PARAMS of your own.
gtest_discover_tests(pcclab_tests DISCOVERY_MODE PRE_TEST
  PROPERTIES TIMEOUT 600 ENVIRONMENT "RC_PARAMS=seed=1 max_success=60")
