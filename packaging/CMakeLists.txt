# What is installed beside the libraries, and the Debian package that holds it all.
include(CMakePackageConfigHelpers)

set(data ${CMAKE_INSTALL_DATADIR})
set(config ${CMAKE_INSTALL_LIBDIR}/cmake/pcclab)

add_library(pcclab_gtest INTERFACE)
set_target_properties(pcclab_gtest PROPERTIES EXPORT_NAME gtest)
target_compile_features(pcclab_gtest INTERFACE cxx_std_17)
install(FILES ../firmware/starter/test/pcclab_gtest.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/pcclab/gtest)
install(TARGETS pcclab_gtest EXPORT pcclab-program INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/pcclab/gtest)
install(TARGETS pcclab EXPORT pcclab-program)

install(EXPORT pcclab-program NAMESPACE pcclab:: DESTINATION ${config})
install(EXPORT pcclab-libraries NAMESPACE pcclab:: DESTINATION ${config})
write_basic_package_version_file(pcclabConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES pcclabConfig.cmake ../cmake/Dependencies.cmake ${CMAKE_CURRENT_BINARY_DIR}/pcclabConfigVersion.cmake
  DESTINATION ${config})

# The program writes its own page, so that building it alone is enough to install.
install(CODE "
  set(program \"$<TARGET_FILE:pcclab>\")
  set(folder \"${CMAKE_INSTALL_MANDIR}/man1\")")
install(SCRIPT install_manual.cmake)
install(FILES completion/pcclab.bash DESTINATION ${data}/bash-completion/completions RENAME pcclab)
install(FILES completion/pcclab.fish DESTINATION ${data}/fish/vendor_completions.d)
install(FILES completion/_pcclab DESTINATION ${data}/zsh/vendor-completions)

install(FILES ../README.md ../LICENSE copyright TYPE DOC)
install(DIRECTORY ../docs ../examples TYPE DOC PATTERN build EXCLUDE PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ../dashboards/grafana ../dashboards/prometheus DESTINATION ${data}/pcclab/dashboards)

# Debian's Python looks here under /usr, whatever its version.
install(DIRECTORY ../python/pcclab DESTINATION lib/python3/dist-packages PATTERN __pycache__ EXCLUDE)
install(SCRIPT install_python_path.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The pcclab developers <pcclab@example.invalid>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "emulator of NIC congestion-control firmware in AI fabrics")
set(CPACK_PACKAGE_DESCRIPTION [[
pcclab runs congestion-control firmware, as RISC-V machine code, on every NIC
of a simulated fabric that carries collectives and training jobs.

The suggested -dev packages are what find_package(pcclab) needs.]])
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The MPI module is a package of its own, so that the program's needs no MPI.
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_NAME pcclab)
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "pcclab (= ${PROJECT_VERSION}), openmpi-bin")
set(CPACK_DEBIAN_MPI_DESCRIPTION "It lets `pcclab run --mpi` share one run among several processes and machines.")
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_DEPENDS "gcc-riscv64-unknown-elf, python3 (>= 3.11), python3-pandas")
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# The drivers of real NICs, what the unit test of a new firmware is built with, and plots in Python.
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_RECOMMENDS "ibverbs-providers, g++, make, libgtest-dev, python3-matplotlib")
file(STRINGS library-packages.txt suggested REGEX "^[^#]")
list(JOIN suggested ", " suggested)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_SUGGESTS "pcclab-mpi, gdb-multiarch, openssh-client, cmake, ${suggested}")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/open_folders.cmake)
include(CPack)
