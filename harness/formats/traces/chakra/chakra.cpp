// Chakra's execution traces, as ASTRA-sim's generators, STG and the converter from PyTorch write them.
#include <fmt/core.h>

#include <algorithm>

#include "formats/traces/chakra/chakra_file.hpp"
#include "formats/traces/chakra/chakra_matching.hpp"
#include "support/text.hpp"

namespace pcclab::chakra {
namespace {

template <class Predicate>
std::size_t count_nodes(const Capture& capture, Predicate predicate) {
    std::size_t count = 0;
    for (const RankGraph& rank : capture.ranks)
        count += static_cast<std::size_t>(std::ranges::count_if(rank.nodes, predicate));
    return count;
}

void remark_on_doubts(Capture& capture) {
    TraceInput& input = capture.input;
    const Doubts& doubts = capture.doubts;
    input.remark(doubts.untimed_memory_nodes, "node",
                 "of remote memory will take no time, as that is not modelled");
    input.remark(doubts.timed_invalid_nodes, "node",
                 "with a duration and no type will take no time, as in ASTRA-sim");
    input.remark(doubts.kernels_without_sizes, "NCCL kernel",
                 "that the converter took for compute will send nothing");
    input.remark(doubts.calls_without_kernels, "call",
                 "of a process group, with no kernel in the trace, will not run");
    input.remark(doubts.missing_dependencies, "wait", "for a node that is not in its file will be left out");
    input.remark(doubts.priorities, "node", "with a comm_priority will have the job's own priority");
    const auto is_part_of_job = [&](const auto& entry) {
        const std::size_t size = entry.second.begin()->size();
        return size > 1 && size < input.world_size;
    };
    if (std::ranges::any_of(capture.listed_groups, is_part_of_job)) {
        input.remark(
            count_nodes(capture,
                        [](const Node& node) {
                            return node.event.kind == TraceEvent::Kind::collective && node.group == 0;
                        }),
            "collective", "with no pg_name will span all ranks, although the job has smaller groups");
    }
    if (!doubts.unknown_attributes.empty()) {
        input.trace.remarks.push_back(
            "these attributes are not used: " +
            join({doubts.unknown_attributes.begin(), doubts.unknown_attributes.end()}, ", "));
    }
    if (capture.is_from_stg)
        input.trace.remarks.emplace_back(
            "STG's sizes count elements, and as in ASTRA-sim each is taken for one byte");
}

/// The job has the ranks that its files, its groups and its sends name. One rank may leave that to the user.
void count_ranks(Capture& capture, TraceHints hints) {
    TraceInput& input = capture.input;
    for (const RankGraph& rank : capture.ranks) {
        for (const Node& node : rank.nodes) {
            if (node.peer == Node::Peer::in_job)
                input.world_size = std::max(input.world_size, node.event.peer + 1);
        }
    }
    if (capture.ranks.size() == 1 && input.world_size == 0) {
        input.world_size = hints.gpus;
        const auto spans_job = [&](const Node& node) {
            return node.event.operation != Operation::send &&
                   (node.group == 0 || capture.group_names[node.group] == "0");
        };
        if (hints.gpus == 0 && !input.refusal && std::ranges::all_of(capture.ranks[0].nodes, spans_job)) {
            input.needs_gpus = true;
            input.refuse({capture.ranks[0].file}, "this is the trace of one rank",
                         "give --gpus N for it to stand for all, or the folder that has every rank's file");
        }
    }
    input.world_size = std::max(input.world_size, capture.ranks.back().rank + 1);
}

/// Keeps the ranks' events as they are, for a trace that will be refused.
std::vector<RankFile> unmatched_files(Capture& capture) {
    std::vector<RankFile> files;
    for (RankGraph& rank : capture.ranks) {
        RankFile& file = files.emplace_back(RankFile{rank.rank, {.file = rank.file, .sequential = false}});
        for (Node& node : rank.nodes) file.script.add(std::move(node.event));
    }
    return files;
}

TraceInput read_chakra(FileList files, TraceHints hints) {
    Capture capture;
    for (const fs::path& file : files) read_rank(capture, file, files.size() > 1);
    std::ranges::stable_sort(capture.ranks, {}, &RankGraph::rank);
    if (capture.group_names.size() > 1) read_group_file(capture, files[0]);
    TraceInput& input = capture.input;
    if (count_nodes(capture, [](const Node& node) { return !is_computation(node.event.kind); }) == 0) {
        input.refuse({files[0]}, "no node has a comm_size",
                     "convert the trace with a Chakra that links the GPU's side to it");
    }
    count_ranks(capture, hints);
    remark_on_doubts(capture);
    const bool has_all =
        files.size() == input.world_size &&
        std::ranges::adjacent_find(capture.ranks, {}, &RankGraph::rank) == capture.ranks.end();
    const bool may_stand_for_all = files.size() == 1 && count_nodes(capture, [](const Node& node) {
                                                            return node.event.operation == Operation::send;
                                                        }) == 0;
    std::vector<RankFile> ranks =
        has_all || may_stand_for_all ? match_ranks(capture) : unmatched_files(capture);
    join_rank_files(input, std::move(ranks), may_stand_for_all);
    return std::move(input);
}

FormatMatch match_chakra(const FileStart& start) {
    if (start.is_folder) return FormatMatch::none;
    try {
        return certain_if(start.path.extension() == ".et" || NodeStream{start.path}.starts_like_chakra());
    } catch (const InputError&) {
        return FormatMatch::none;
    }
}

}  // namespace
}  // namespace pcclab::chakra

namespace pcclab {

extern const FileFormat chakra_format{.name = "chakra",
                                      .title = "Chakra traces",
                                      .match_start = chakra::match_chakra,
                                      .read_trace = chakra::read_chakra};

}  // namespace pcclab
