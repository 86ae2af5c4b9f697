cmake_minimum_required(VERSION 3.25)
project(pinger LANGUAGES CXX)

find_package(pcclab 0.1 REQUIRED)

add_executable(pinger pinger.cpp)
target_link_libraries(pinger PRIVATE pcclab::harness pcclab::systemc)
