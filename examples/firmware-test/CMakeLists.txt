cmake_minimum_required(VERSION 3.25)
project(barre_test LANGUAGES CXX)

find_package(pcclab 0.1 REQUIRED COMPONENTS gtest)

add_executable(barre_test barre_test.cpp)
target_link_libraries(barre_test PRIVATE pcclab::gtest GTest::gtest_main)
