find_package(CLI11 REQUIRED)

pcclab_folder(OPTIMIZE -Og USES bench experiment inspect validation workbench LIBRARIES CLI11::CLI11 APART command.cpp)
set_source_files_properties(command.cpp PROPERTIES COMPILE_DEFINITIONS PCCLAB_VERSION="${PROJECT_VERSION}")
