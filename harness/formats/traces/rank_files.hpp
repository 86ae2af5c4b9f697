// Helpers for the trace formats that have one file for each rank.
#pragma once

#include "formats/traces/trace_input.hpp"

namespace pcclab {

struct RankFile {
    /// Returns the slot of a group, and adds the group if it is new.
    std::uint32_t slot_for(const std::string& name, const std::vector<std::uint32_t>& ranks);

    std::uint32_t rank = 0;
    TraceScript script;
    /// The group in each slot. A group that lists no ranks consists of all the ranks whose files name it.
    std::vector<Trace::Group> groups;
};

/// Returns the last number in a file's name, such as 3 for "trace.3.et.gz". If there is none, it returns 0,
/// or throws InputError if the rank is `required`.
std::uint32_t rank_in_name(const fs::path& file, bool required);

/// Joins the files into the input's trace, or refuses it if ranks are missing. With `may_stand_for_all`, one
/// rank whose operations all span the whole job stands for every rank.
void join_rank_files(TraceInput& input, std::vector<RankFile> files, bool may_stand_for_all);

}  // namespace pcclab
