#pragma once

#include <iosfwd>

#include "toolchain/firmware_file.hpp"

namespace pcclab {

/// Takes the lines of a recording, and a few questions, as they come, and answers each with one line: "ok"
/// and any values, "fault" or "error". The GoogleTest fixture speaks this.
void serve_replay(const FirmwareFile& file, std::istream& in, std::ostream& out);

}  // namespace pcclab
