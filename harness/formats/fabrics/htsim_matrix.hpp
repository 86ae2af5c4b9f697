// htsim's connection matrix, a .cm file: counts, a line for each flow, and the triggers that start flows.
#pragma once

#include <optional>

#include "formats/fabrics/flow_files.hpp"
#include "formats/file_format.hpp"
#include "workload/flow_triggers.hpp"

namespace pcclab {

/// The flows' ends are hosts, from 0 to one less than `nodes`, and `origin` is 0.
struct HtsimMatrix : FlowFile {
    std::uint32_t nodes = 0;
    FlowTriggers triggers;
    /// These say how the file was understood, and what of it is not modelled. Each names the file.
    std::vector<std::string> notes;
    std::vector<std::string> warnings;
};

/// Some of htsim's programs take a start for picoseconds and some for microseconds. Without a `start_unit`,
/// the size of the starts decides, with a warning. Throws InputError.
HtsimMatrix read_htsim_matrix(const fs::path& path, std::optional<Time> start_unit = {});

/// Matches a file that opens with htsim's lines of a word and a count, if one of them has one of `words`.
FormatMatch match_htsim_header(const FileStart& start, std::initializer_list<std::string_view> words);

extern const FileFormat htsim_matrix_format;

}  // namespace pcclab
