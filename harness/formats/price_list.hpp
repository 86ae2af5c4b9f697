// The TOML file that gives the prices of a fabric's parts.
#pragma once

#include "analysis/bill.hpp"
#include "system/files.hpp"

namespace pcclab {

/// Returns the built-in estimates, as a file for the user to edit.
std::string_view default_prices_text();
/// Returns the built-in prices, with each table that the file has in place of the built-in one. An empty path
/// changes none. Throws InputError.
fabric::PriceList read_prices(const fs::path& path = {});

}  // namespace pcclab
