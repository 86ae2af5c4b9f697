// The server of `firmware replay -`, which the GoogleTest fixture for firmware talks to.
#pragma once

#include <iosfwd>

#include "toolchain/firmware_file.hpp"

namespace pcclab {

/// Reads the lines of a recording, and a few queries, as they come. It answers each with one line: "ok" and
/// any values, "fault" or "error".
void serve_replay(const FirmwareFile& file, std::istream& in, std::ostream& out);

}  // namespace pcclab
