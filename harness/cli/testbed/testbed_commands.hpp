// The commands under `testbed`, and what they share.
#pragma once

#include "cli/command.hpp"
#include "document/value.hpp"
#include "results/json.hpp"

namespace pcclab {

void add_testbed_host_commands(const Command& group);
void add_testbed_settings_commands(const Command& group);
void add_testbed_calibrate_command(const Command& group);

/// Prints the fragment, and writes it to `file` unless that is empty. With `json`, it prints `document`
/// instead, with the text as its `fragment`.
void write_fragment(const Value& fragment, const std::vector<std::string>& remarks, const std::string& file,
                    bool json, Json document);

}  // namespace pcclab
