#pragma once

#include <string_view>

#include "system/files.hpp"

namespace pcclab {

enum class Format : std::uint8_t {
    scenario,
    hpcc_config,
    topology,
    flows,
    node_list,
    completion_times,
    size_distribution,
    simai_workload,
    firmware_image,
    firmware_source,
    result,
    comparison,
    unknown,
};

/// Goes by a file's content, and by its name only for source code and a TOML file too broken to tell.
Format detect_format(const fs::path& path);

}  // namespace pcclab
