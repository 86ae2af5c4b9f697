# The built-in firmware, compiled with the same flags as `pcclab firmware build` uses.
find_program(RISCV_GCC riscv64-unknown-elf-gcc REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/pcc-api/* *.c *.h)
set(images "")
foreach(name barre dcqcn dctcp line-rate nscc swift telemetry timely)
  set(image ${CMAKE_CURRENT_BINARY_DIR}/${name}.elf)
  add_custom_command(OUTPUT ${image}
    COMMAND ${CMAKE_COMMAND} -E env PWD=/proc/self/cwd
            ${RISCV_GCC} @pcc-api/compile.flags @pcc-api/gcc.flags -Werror -ffile-prefix-map=/proc/self/cwd=.
            firmware/${name}/main.c -o ${image}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS ${sources}
    COMMENT "Compiling firmware ${name}"
    VERBATIM)
  list(APPEND images ${image})
endforeach()

add_custom_target(pcclab_firmware DEPENDS ${images})
set_target_properties(pcclab_firmware PROPERTIES IMAGES "${images}")
