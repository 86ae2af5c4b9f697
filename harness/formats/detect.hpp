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
    bus_bandwidths,
    end_to_end,
    aiob_profile,
    model_config,
    nccl_tests,
    // The traces.
    aicb_csv,
    nccl_log,
    kineto,
    flight_recorder,
    chakra,
    pcclab_trace,

    pickle,
    firmware_image,
    firmware_source,
    result,
    comparison,
    unknown,
};

/// Goes by a file's content, and by its name only for source code and for a file too broken to tell. A folder
/// with no C file and no result in it has the format of its first trace.
Format detect_format(const fs::path& path);

}  // namespace pcclab
