#include "formats/own_formats.hpp"

#include <algorithm>

#include "formats/format_table.hpp"
#include "system/checksum_list.hpp"

namespace pcclab {
namespace {

FormatMatch match_scenario_name(const FileStart& start) {
    const bool is_toml = !start.is_folder && start.path.extension() == ".toml" && start.json.empty();
    return is_toml ? FormatMatch::weak : FormatMatch::none;
}

FormatMatch match_scenario_line(const FileLine& line) {
    const std::string_view word = line.words.empty() ? "" : line.words[0];
    const bool is_key = word.starts_with("[topology") || word.starts_with("[[job") ||
                        word.starts_with("topology.") || word == "topology" || word.starts_with("topology=");
    return is_key ? FormatMatch::certain_if_first : FormatMatch::none;
}

FormatMatch match_firmware(const FileStart& start) {
    const auto is_source = [](const fs::path& file) { return file.extension() == ".c"; };
    if (!start.is_folder) return certain_if(is_source(start.path) || start.bytes.starts_with("\177ELF"));
    // A project may keep all of its sources in folders further down.
    return std::ranges::any_of(files_named(start.path), is_source) ? FormatMatch::certain : FormatMatch::weak;
}

/// A run that was killed has left only its scenario and its checkpoints.
FormatMatch match_result(const FileStart& start) {
    const auto has = [&](std::string_view name) { return fs::exists(start.path / name); };
    return certain_if(start.is_folder &&
                      (has("summary.json") || (has("scenario.toml") && has(result_list_name))));
}

FormatMatch match_comparison(const FileStart& start) {
    return certain_if(start.is_folder && fs::exists(start.path / "compare.json"));
}

}  // namespace

const FileFormat scenario_file_format{.name = "scenario",
                                      .title = "a scenario",
                                      .match_start = match_scenario_name,
                                      .match_line = match_scenario_line};
const FileFormat firmware_format{.name = "firmware", .title = "firmware", .match_start = match_firmware};
const FileFormat result_folder_format{.name = "result", .title = "a result", .match_start = match_result};
const FileFormat comparison_folder_format{
    .name = "comparison", .title = "a comparison", .match_start = match_comparison};

}  // namespace pcclab
