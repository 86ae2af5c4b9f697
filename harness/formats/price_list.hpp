#pragma once

#include "analysis/bill.hpp"
#include "system/files.hpp"

namespace pcclab {

/// The built-in estimates, as a file to edit.
std::string_view default_prices_text();
/// Those, with each table that the file has in place of theirs. An empty path changes none. Throws
/// InputError.
fabric::PriceList read_prices(const fs::path& path = {});

}  // namespace pcclab
