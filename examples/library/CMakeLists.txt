cmake_minimum_required(VERSION 3.25)
project(run_incast LANGUAGES CXX)

find_package(pcclab 0.1 REQUIRED)

add_executable(run_incast run_incast.cpp)
target_link_libraries(run_incast PRIVATE pcclab::harness)
