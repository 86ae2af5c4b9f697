// The formats of pcclab's own files and folders. Later folders read them, and inspect/ describes them.
#pragma once

#include "formats/file_format.hpp"

namespace pcclab {

extern const FileFormat scenario_file_format;
/// Firmware is an ELF file, a C file, or a folder of sources.
extern const FileFormat firmware_format;
extern const FileFormat result_folder_format;
extern const FileFormat comparison_folder_format;

}  // namespace pcclab
