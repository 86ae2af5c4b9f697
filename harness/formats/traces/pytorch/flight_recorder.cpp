// PyTorch's flight recorder, as pickles or as JSON: each rank's latest operations, with sizes.
#include <fmt/core.h>

#include <algorithm>

#include "formats/traces/pytorch/pickle.hpp"
#include "formats/traces/pytorch/recorder_dump.hpp"
#include "support/text.hpp"
#include "workload/flow.hpp"

namespace pcclab {
namespace {

using Dumps = std::map<std::uint32_t, RecorderDump>;

/// A dump does not state its rank. Its name ends in it, unless the name says "rank" before another number.
std::uint32_t rank_of_dump(const fs::path& path, bool one_of_many) {
    const std::string name = upper_case(path.filename().string());
    const std::size_t word = name.rfind("RANK");
    const std::size_t start = word == std::string::npos ? word : name.find_first_not_of("_-", word + 4);
    const std::size_t end = name.find_first_not_of("0123456789", start);
    return rank_in_name(start == end ? path : path.parent_path() / path.filename().string().substr(0, end),
                        one_of_many);
}

/// Returns how many ranks an AllGather or a ReduceScatter has by its sizes, or 0 if they do not say.
std::uint32_t ranks_by_shares(const TorchCall& call) {
    const Bytes share = std::min(call.input, call.output.value_or(Bytes{}));
    if (is_direct(call.event.operation) || !is_shared_out(call.event.operation) || share == Bytes{}) return 0;
    const std::int64_t ranks = std::max(call.input, *call.output).count() / share.count();
    return ranks <= fabric::max_hosts ? static_cast<std::uint32_t>(ranks) : 0;
}

/// The default group may list no ranks, and then only the sizes show that some ranks' files are missing.
std::uint32_t world_size_of(const TorchCapture& capture, const Dumps& dumps) {
    std::uint32_t world = 0;
    for (const TorchRank& rank : capture.ranks) {
        const RecorderDump& dump = dumps.at(rank.file.rank);
        world = std::max(world, rank.file.rank + 1);
        bool lists_all = false;
        for (const auto& [name, ranks] : dump.configs) {
            if (!ranks.empty()) world = std::max(world, std::ranges::max(ranks) + 1);
            lists_all |= name == "0" && !ranks.empty();
        }
        for (const TorchCall& call : rank.calls) {
            if (!lists_all && dump.is_default[call.event.slot])
                world = std::max(world, ranks_by_shares(call));
        }
    }
    return world;
}

/// A group that its own rank's dump does not list may be in another's.
void list_group_ranks(TorchCapture& capture, const Dumps& dumps, std::uint32_t world) {
    std::multimap<std::string_view, const std::vector<std::uint32_t>*> listed;
    for (const auto& entry : dumps) {
        for (const auto& [name, ranks] : entry.second.configs) listed.emplace(name, &ranks);
    }
    const std::vector<std::uint32_t> everyone = first_ranks(world);
    for (TorchRank& rank : capture.ranks) {
        const RecorderDump& dump = dumps.at(rank.file.rank);
        const std::vector<Trace::Group> named = std::exchange(rank.file.groups, {});
        for (std::size_t slot = 0; slot < named.size(); ++slot) {
            const std::string& name = named[slot].name;
            if (const auto own = dump.configs.find(name); own != dump.configs.end()) {
                rank.file.slot_for(name, own->second.empty() ? everyone : own->second);
                continue;
            }
            const auto [first, last] = listed.equal_range(name);
            const auto other = std::find_if(first, last, [&](const auto& entry) {
                return std::ranges::count(*entry.second, rank.file.rank) != 0;
            });
            const std::vector<std::uint32_t> none;
            rank.file.slot_for(name,
                               other != last ? *other->second : (dump.is_default[slot] ? everyone : none));
        }
    }
}

/// A rank waits for the collectives and the receives of one launch before it goes on to the next.
void write_script(TorchRank& rank, const std::vector<Time>& gaps) {
    TraceScript& script = rank.file.script;
    std::vector<std::uint32_t> unfinished;
    std::optional<std::uint32_t> launch;
    for (; !rank.calls.empty(); rank.calls.pop_front()) {
        TorchCall& call = rank.calls.front();
        if (!call.kept) continue;
        if (launch && launch != call.launch) {
            for (const std::uint32_t event : std::exchange(unfinished, {})) script.wait_for(event);
            for (std::uint32_t next = *launch + 1; next <= call.launch; ++next) {
                if (gaps[next] > Time{}) script.issue({.duration = gaps[next]});
            }
        }
        launch = call.launch;
        const bool blocks = call.event.kind != TraceEvent::Kind::send;
        const std::uint32_t event = script.issue(std::move(call.event));
        if (blocks) unfinished.push_back(event);
    }
}

void report_dumps(const Dumps& dumps, TraceInput& input) {
    RecorderDump all;
    std::vector<std::uint32_t> empty;
    for (const auto& [rank, dump] : dumps) {
        if (dump.entries == 0) empty.push_back(rank);
        all.timed += dump.timed;
        all.completed += dump.completed;
        all.of_gloo += dump.of_gloo;
        all.empty_batches += dump.empty_batches;
    }
    if (empty.size() == dumps.size()) return;
    std::vector<std::string>& remarks = input.trace.remarks;
    if (!empty.empty()) {
        remarks.push_back(
            fmt::format("there are no entries for rank{} {}; such a rank joins its peers' operations as soon "
                        "as they start",
                        empty.size() == 1 ? "" : "s", spans_text(empty)));
    }
    if (all.completed == 0)
        remarks.emplace_back("it holds only operations that had not finished, which will run to their ends");
    if (all.timed == 0) {
        remarks.emplace_back(
            "it has no durations (TORCH_NCCL_ENABLE_TIMING), so each rank runs its operations back to back");
    }
    input.remark(all.of_gloo, "record", "of Gloo will run as if on NCCL");
    input.remark(all.empty_batches, "coalesced batch", "whose operations are not recorded will not run");
}

TraceInput read_flight_recorder(FileList files, TraceHints /*hints*/) {
    TorchCapture capture;
    Dumps dumps;
    for (const fs::path& file : files) {
        RecorderDump dump = read_recorder_dump(file, capture);
        const std::uint32_t rank = capture.ranks.back().file.rank = rank_of_dump(file, files.size() > 1);
        if (dumps.try_emplace(rank, std::move(dump)).second) continue;
        const auto first =
            std::ranges::find(capture.ranks, rank, [](const TorchRank& own) { return own.file.rank; });
        throw InputError(
            {file}, fmt::format("this is rank {}, and so is {}", rank, in_quotes(first->file.script.file)),
            "give one file for each rank, all of one run");
    }
    TraceInput input{.world_size = world_size_of(capture, dumps)};
    if (std::ranges::all_of(capture.ranks, [](const TorchRank& rank) { return rank.calls.empty(); }))
        input.refuse({files[0]}, "the dump has no entries", "run with TORCH_NCCL_TRACE_BUFFER_SIZE set");
    list_group_ranks(capture, dumps, input.world_size);
    report_dumps(dumps, input);
    reconcile_calls(capture, input);
    for (TorchRank& rank : capture.ranks) write_script(rank, dumps[rank.file.rank].gaps);
    join_torch_ranks(capture, input);
    return input;
}

FormatMatch match_flight_recorder(const FileStart& start) {
    return certain_if(starts_like_pickle(start.bytes) ||
                      start.has_json_key({"pg_config", "entries", "pg_status"}));
}

}  // namespace

/// A PyTorch profile has a pg_config too, so this comes after that format in the table.
extern const FileFormat flight_recorder_format{.name = "flight-recorder",
                                               .title = "flight-recorder dumps",
                                               .match_start = match_flight_recorder,
                                               .read_trace = read_flight_recorder};

}  // namespace pcclab
