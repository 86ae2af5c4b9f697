find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
add_executable(pcclab_tests ${sources})
target_include_directories(pcclab_tests PRIVATE .)
target_link_libraries(pcclab_tests PRIVATE pcclab_harness GTest::gmock_main rapidcheck)
# The time goes into the libraries, so optimising the tests would only lengthen the build.
target_compile_options(pcclab_tests PRIVATE -O0 -Wno-sign-compare)
target_compile_definitions(pcclab_tests PRIVATE
  PCCLAB_PROGRAM="$<TARGET_FILE:pcclab>"
  PCCLAB_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(pcclab_tests pcclab)

# For a longer search, run build/bin/pcclab_tests with RC_PARAMS of your own.
gtest_discover_tests(pcclab_tests DISCOVERY_MODE PRE_TEST
  PROPERTIES TIMEOUT 600 ENVIRONMENT "RC_PARAMS=seed=1 max_success=60")
