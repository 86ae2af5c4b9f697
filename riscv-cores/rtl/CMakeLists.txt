# What Verilator makes of the SystemVerilog, with its runtime. The wrappers here belong to pcclab_cores.
find_program(VERILATOR verilator REQUIRED)
execute_process(COMMAND ${VERILATOR} --getenv VERILATOR_ROOT
  OUTPUT_VARIABLE verilator_root OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

# Verilator's own verilate() compiles a dozen files for each model, and puts its headers on every user's path.
function(pcclab_verilate design)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${design})
  file(GLOB inputs CONFIGURE_DEPENDS *.svh ${design}/*)
  add_custom_command(OUTPUT ${folder}/all.cpp ${folder}/Vpcc_${design}.h
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${folder}
    COMMAND ${VERILATOR} --cc -O3 --assert --x-assign fast --x-initial fast --Mdir ${folder}
            -f ${design}/pcc_${design}.f ${ARGN}
    COMMAND ${CMAKE_COMMAND} -D FOLDER=${folder} -P ${CMAKE_CURRENT_SOURCE_DIR}/unite.cmake
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${inputs} unite.cmake
    COMMENT "Verilating the ${design}"
    VERBATIM)
  list(APPEND models ${folder}/all.cpp)
  set(models ${models} PARENT_SCOPE)
endfunction()

pcclab_verilate(core --trace-fst --trace-structs)
pcclab_verilate(dispatcher)
add_custom_target(pcclab_verilate DEPENDS ${models})

set(runtime verilated.cpp verilated_dpi.cpp verilated_fst_c.cpp verilated_threads.cpp)
list(TRANSFORM runtime PREPEND ${verilator_root}/include/)
add_library(pcclab_verilated STATIC ${models} ${runtime})
pcclab_export(verilated)
add_dependencies(pcclab_verilated pcclab_verilate)
target_include_directories(pcclab_verilated SYSTEM PUBLIC
  "$<BUILD_INTERFACE:${verilator_root}/include;${verilator_root}/include/vltstd;${CMAKE_CURRENT_BINARY_DIR}>")
target_link_libraries(pcclab_verilated PRIVATE Threads::Threads ZLIB::ZLIB $<$<CXX_COMPILER_ID:Clang>:atomic>)
# None of this code is ours to mend, and FST's compressors read unaligned words on purpose.
target_compile_options(pcclab_verilated PRIVATE -w -fno-sanitize=undefined)
# Its messages quote __FILE__, and what is installed must not know where it was built.
target_compile_options(pcclab_verilated PRIVATE -fmacro-prefix-map=${PROJECT_BINARY_DIR}/=)
set_source_files_properties(${runtime} PROPERTIES COMPILE_OPTIONS -O1)
