// The commands under `testbed`, and what they share.
#pragma once

#include "cli/command.hpp"
#include "document/value.hpp"
#include "results/json.hpp"

namespace pcclab {

void add_testbed_host_commands(const Command& group);
void add_testbed_settings_commands(const Command& group);
void add_testbed_calibrate_command(const Command& group);

/// Throws InputError if write_fragment would replace anything but a fragment that it wrote.
void check_fragment_place(const std::string& file);
/// To standard output, and to `file` if there is one. With `json`, `document` is printed instead, with the
/// text as its `fragment`. `remarks` become comments.
void write_fragment(const Value& fragment, const std::vector<std::string>& remarks, const std::string& file,
                    bool json, Json document);

}  // namespace pcclab
