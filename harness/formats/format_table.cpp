// To add a format, define its FileFormat in a new file, and give it a row in file_formats() below.
#include "formats/format_table.hpp"

#include <array>

#include "support/text.hpp"

namespace pcclab {

// Declares a format that its own file defines, and stands for it.
#define PCCLAB_FORMAT(format)           \
    [] {                                \
        extern const FileFormat format; \
        return format;                  \
    }()

std::span<const FileFormat> file_formats() {
    // Where two formats match a file equally well, the earlier one wins.
    static const std::array table{
        PCCLAB_FORMAT(comparison_folder_format),
        PCCLAB_FORMAT(result_folder_format),
        PCCLAB_FORMAT(firmware_format),
        PCCLAB_FORMAT(chakra_format),
        PCCLAB_FORMAT(kineto_format),
        PCCLAB_FORMAT(flight_recorder_format),
        PCCLAB_FORMAT(request_trace_format),
        PCCLAB_FORMAT(model_config_format),
        PCCLAB_FORMAT(simai_workload_format),
        PCCLAB_FORMAT(pcclab_trace_format),
        PCCLAB_FORMAT(end_to_end_format),
        PCCLAB_FORMAT(aiob_format),
        PCCLAB_FORMAT(aicb_csv_format),
        PCCLAB_FORMAT(hpcc_topology_format),
        PCCLAB_FORMAT(simai_topology_format),
        PCCLAB_FORMAT(htsim_topology_format),
        PCCLAB_FORMAT(htsim_matrix_format),
        PCCLAB_FORMAT(size_distribution_format),
        PCCLAB_FORMAT(completion_times_format),
        PCCLAB_FORMAT(flow_list_format),
        PCCLAB_FORMAT(node_list_format),
        PCCLAB_FORMAT(nccl_log_format),
        PCCLAB_FORMAT(nccl_tests_format),
        PCCLAB_FORMAT(hpcc_config_format),
        PCCLAB_FORMAT(scenario_file_format),
        PCCLAB_FORMAT(busbw_format),
        PCCLAB_FORMAT(astra_network_format),
        PCCLAB_FORMAT(price_list_format),
        PCCLAB_FORMAT(host_list_format),
    };
    return table;
}

#undef PCCLAB_FORMAT

const FileFormat unknown_format{.name = "unknown"};

const FileFormat& format_named(std::string_view name, const Origin& origin,
                               bool (FileFormat::*wanted)() const) {
    std::vector<std::string> names;
    for (const FileFormat& format : file_formats()) {
        if (wanted != nullptr && !(format.*wanted)()) continue;
        if (format.name == name) return format;
        names.emplace_back(format.name);
    }
    throw InputError(origin, in_quotes(name) + " is not a format that can be given here",
                     suggest(name, names));
}

std::string format_titles(bool (*wanted)(const FileFormat&)) {
    std::vector<std::string> titles;
    for (const FileFormat& format : file_formats()) {
        if (!format.title.empty() && wanted(format)) titles.emplace_back(format.title);
    }
    if (titles.size() < 2) return join(titles, "");
    return join({titles.begin(), titles.end() - 1}, ", ") + " or " + titles.back();
}

}  // namespace pcclab
