// Makes the report of a stored result again, as `pcclab report` does.
#pragma once

#include "system/files.hpp"

namespace pcclab {

/// Writes report.html in the folder of a run, a comparison, a sweep, a tuning or a search, and returns the
/// page's absolute path. Throws InputError.
fs::path rewrite_report(const fs::path& folder);

}  // namespace pcclab
