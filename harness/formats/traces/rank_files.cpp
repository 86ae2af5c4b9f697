#include "formats/traces/rank_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <map>

#include "support/text.hpp"
#include "system/input_file.hpp"
#include "topology/topology.hpp"

namespace pcclab {
namespace {

bool is_same_on_every_rank(const RankFile& file, std::uint32_t world) {
    return std::ranges::all_of(file.groups,
                               [&](const Trace::Group& group) { return group.ranks.size() == world; }) &&
           std::ranges::none_of(file.script.events, [](const TraceEvent& event) {
               return event.operation == Operation::send || !event.splits.empty();
           });
}

std::vector<std::uint32_t> missing_ranks(const std::vector<RankFile>& files, std::uint32_t world) {
    std::vector<std::uint32_t> missing;
    for (std::uint32_t rank = 0; rank < world; ++rank) {
        if (!std::ranges::binary_search(files, rank, {}, &RankFile::rank)) missing.push_back(rank);
    }
    return missing;
}

}  // namespace

std::uint32_t RankFile::slot_for(const std::string& name, const std::vector<std::uint32_t>& ranks) {
    constexpr std::size_t most_groups = 1024;
    constexpr std::size_t most_members = 2'000'000;
    const auto found = std::ranges::find_if(
        groups, [&](const Trace::Group& group) { return group.name == name && group.ranks == ranks; });
    if (found != groups.end()) return static_cast<std::uint32_t>(found - groups.begin());
    if (groups.size() == most_groups)
        throw InputError({script.file}, fmt::format("one rank is in over {} groups", most_groups),
                         "capture a part of the run that uses fewer");
    std::size_t members = ranks.size();
    for (const Trace::Group& group : groups) members += group.ranks.size();
    if (members > most_members) {
        throw InputError({script.file},
                         fmt::format("one rank's groups have over {} members", with_commas(most_members)),
                         "capture a part of the run that uses fewer");
    }
    groups.push_back({name, ranks});
    return static_cast<std::uint32_t>(groups.size() - 1);
}

std::uint32_t rank_in_name(const fs::path& file, bool required) {
    // The number in a pipe's name is that of a descriptor.
    if (is_pipe(file)) return 0;
    const std::string name = file.filename();
    const std::size_t end = name.find_last_of("0123456789") + 1;
    const std::size_t start = name.find_last_not_of("0123456789", end - 1) + 1;
    const double rank = end == 0 ? -1 : parse_number(name.substr(start, end - start)).value_or(-1);
    if (rank >= 0 && rank < fabric::max_hosts) return static_cast<std::uint32_t>(rank);
    if (required)
        throw InputError({file}, "the file's name does not end in its rank",
                         "name each like trace.0.et or dump_0.json");
    return 0;
}

void join_rank_files(TraceInput& input, std::vector<RankFile> files, bool may_stand_for_all) {
    assert(!files.empty() && "a trace has at least one file");
    Trace& trace = input.trace;
    std::ranges::stable_sort(files, {}, &RankFile::rank);
    if (const auto twice = std::ranges::adjacent_find(files, {}, &RankFile::rank); twice != files.end()) {
        throw InputError(
            {twice[1].script.file},
            fmt::format("this is rank {}, and so is {}", twice->rank, in_quotes(twice->script.file)),
            "give one file for each rank, all of one run");
    }
    input.world_size = std::max(input.world_size, files.back().rank + 1);
    const bool stands_for_all = may_stand_for_all && files.size() == 1 && input.world_size > 1 &&
                                is_same_on_every_rank(files[0], input.world_size);
    if (stands_for_all) {
        if (!input.refusal)
            trace.remarks.push_back(fmt::format(
                "this is one rank of {}; its operations all span the job, so every rank does as it did",
                input.world_size));
    } else if (files.size() < input.world_size || input.world_size == 1) {
        input.refuse({files[0].script.file},
                     input.world_size == 1 ? "this is the trace of one rank"
                                           : fmt::format("these are the traces of {} of {}, without {}",
                                                         counted(files.size(), "rank"), input.world_size,
                                                         spans_text(missing_ranks(files, input.world_size))),
                     "give the folder that has every rank's file, or a pattern such as 'trace.*.et'");
    }

    std::map<std::pair<std::string, std::vector<std::uint32_t>>, std::uint32_t> known;
    for (std::uint32_t rank = 0; rank < input.world_size && !input.refusal; ++rank) {
        Trace::Rank& own = trace.ranks.emplace_back(Trace::Rank{stands_for_all ? 0 : rank});
        if (stands_for_all && rank != 0) {
            own = trace.ranks[0];
            continue;
        }
        for (const Trace::Group& group : files[own.script].groups) {
            const auto [entry, added] = known.try_emplace({group.name, group.ranks}, trace.groups.size());
            if (added) trace.groups.push_back({printable(group.name), group.ranks});
            if (group.ranks.empty()) trace.groups[entry->second].ranks.push_back(rank);
            own.groups.push_back(entry->second);
        }
    }
    for (RankFile& file : files) trace.scripts.push_back(std::move(file.script));
}

}  // namespace pcclab
