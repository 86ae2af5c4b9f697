// What the formats with a file for each rank share.
#pragma once

#include "formats/traces/readers.hpp"

namespace pcclab {

struct RankFile {
    /// The slot of a group, which is added if it is new.
    std::uint32_t slot_for(const std::string& name, const std::vector<std::uint32_t>& ranks);

    std::uint32_t rank = 0;
    Script script;
    /// By slot. One with no ranks has all those whose files name it.
    std::vector<Trace::Group> groups;
};

/// The last number in a file's name: 3 for "trace.3.et.gz". Throws InputError if `required` and there is
/// none.
std::uint32_t rank_in_name(const fs::path& file, bool required);

/// Makes the capture's trace of the files, or refuses it if ranks are missing. With `may_stand_for_all`, one
/// rank whose operations all span the whole job stands for every rank.
void join_rank_files(TraceInput& capture, std::vector<RankFile> files, bool may_stand_for_all);

}  // namespace pcclab
