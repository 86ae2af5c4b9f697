// PyTorch's flight recorder, as JSON: each rank's latest operations, with sizes.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "formats/text/json_reader.hpp"
#include "formats/traces/nccl_names.hpp"
#include "formats/traces/rank_files.hpp"
#include "support/text.hpp"
#include "workload/flow.hpp"

namespace pcclab {
namespace {

using EventKind = TraceEvent::Kind;

struct RecorderEntry {
    TraceEvent event;
    /// The entry's number among its group's collectives, or among the group's sends and receives.
    std::int64_t sequence = 0;
    double created_ns = 0;
    std::optional<double> duration_ms;
    /// The rank receives a different amount from what it sends.
    bool is_uneven = false;
};

/// Reads one rank's file.
class RecorderDump final : public JsonReader {
public:
    RecorderDump(const fs::path& path, bool one_of_many) {
        file.rank = rank_in_name(path, one_of_many);
        file.script.file = path;
        read(path);
    }

    /// The file's groups have only names, until the size of the job is known.
    RankFile file;
    std::map<std::string, std::vector<std::uint32_t>> ranks_by_group;
    std::vector<RecorderEntry> entries;

private:
    /// An operation's inputs, or its outputs.
    struct Tensors {
        double elements = 0;
        std::string type;
    };

    Tensors& side(std::string_view member) { return member.starts_with("input") ? in_ : out_; }

    void on_value(std::string_view text) override {
        if (key(0) == "pg_config" && key(2) == "ranks") {
            for (const std::uint32_t rank : ranks_in(text, origin()))
                ranks_by_group[std::string{key(1)}].push_back(rank);
        }
        if (key(0) != "entries" || depth() < 3) return;
        const std::string_view member = key(2);
        if (entry_.event.line == 0) entry_.event.line = line();
        if (member == "profiling_name") name_ = text;
        if (member == "process_group" && !group_) group_ = text;
        if (member == "collective_seq_id" || member == "seq_id")
            entry_.sequence = integer(text, 0, INT64_C(1) << 53);
        if (member == "p2p_seq_id") p2p_sequence_ = integer(text, 0, INT64_C(1) << 53);
        if (member == "time_created_ns") entry_.created_ns = number(text, 0, 1e19);
        if (member == "duration_ms" && text != "null") entry_.duration_ms = number(text, 0, 1e9);
        if (member == "input_sizes" || member == "output_sizes")
            shape_ = std::min(1e18, shape_ * number(text, 0, 1e15));
        if (member == "input_dtypes" || member == "output_dtypes") side(member).type = text;
    }

    void on_close() override {
        if (key(0) != "entries") return;
        if (depth() == 4 && key(2).ends_with("put_sizes")) side(key(2)).elements += std::exchange(shape_, 1);
        if (depth() != 2) return;
        // "coalesced" only closes the entries before it, which have the sizes.
        if (!name_.ends_with("coalesced") || operation_named(name_)) add_entry();
        entry_ = {};
        in_ = out_ = {};
        name_.clear();
        group_.reset();
    }

    void add_entry() {
        const Origin where{file.script.file, entry_.event.line};
        const std::optional<Operation> operation = operation_named(name_);
        if (!operation || !group_) {
            throw InputError(where,
                             operation ? "this entry has no process_group"
                                       : in_quotes(name_) + " is not an operation that pcclab knows",
                             "give the dump as PyTorch wrote it");
        }
        TraceEvent& event = entry_.event;
        event.kind = EventKind::collective;
        event.operation = *operation;
        event.slot = file.slot_for(*group_, {});
        event.size =
            std::max(size_of(in_.elements, in_.type, where), size_of(out_.elements, out_.type, where));
        if (operation == Operation::alltoall) event.size = size_of(in_.elements, in_.type, where);
        entry_.is_uneven = in_.elements != out_.elements;
        if (operation == Operation::send) {
            // "send 0->1" and "recv 1<-0" both end in the peer.
            const double peer =
                parse_number(name_.substr(name_.find_last_not_of("0123456789") + 1)).value_or(-1);
            if (peer < 0 || peer >= fabric::max_hosts)
                throw InputError(where, in_quotes(name_) + " does not name its peer",
                                 "dump with a newer PyTorch");
            event.kind =
                upper_case(name_).find("SEND") != std::string::npos ? EventKind::send : EventKind::receive;
            event.peer = static_cast<std::uint32_t>(peer);
            entry_.sequence = p2p_sequence_;
        }
        if (entries.size() == max_trace_events)
            throw InputError(where, "there are too many entries",
                             "use a smaller TORCH_NCCL_TRACE_BUFFER_SIZE");
        entries.push_back(std::move(entry_));
    }

    RecorderEntry entry_;
    std::string name_;
    std::optional<std::string> group_;
    std::int64_t p2p_sequence_ = 0;
    double shape_ = 1;
    Tensors in_;
    Tensors out_;
};

using GroupKey = std::pair<std::string, std::vector<std::uint32_t>>;

/// The recorder is a ring buffer, so ranks start and stop at different operations. This drops the collectives
/// that some rank lacks, and returns how many entries it dropped.
std::size_t keep_common_collectives(std::vector<RecorderDump>& dumps) {
    std::map<GroupKey, std::pair<std::int64_t, std::int64_t>> common;
    for (const RecorderDump& dump : dumps) {
        std::map<std::uint32_t, std::pair<const RecorderEntry*, const RecorderEntry*>> spans;
        for (const RecorderEntry& entry : dump.entries) {
            if (entry.event.kind == EventKind::collective)
                spans.try_emplace(entry.event.slot, &entry, &entry).first->second.second = &entry;
        }
        for (const auto& [slot, span] : spans) {
            const Trace::Group& group = dump.file.groups[slot];
            auto& [first, last] = common.try_emplace({group.name, group.ranks}, 0, INT64_MAX).first->second;
            first = std::max(first, span.first->sequence);
            last = std::min(last, span.second->sequence);
        }
    }
    std::size_t dropped = 0;
    for (RecorderDump& dump : dumps) {
        std::vector<std::pair<std::int64_t, std::int64_t>> by_slot;
        for (const Trace::Group& group : dump.file.groups)
            by_slot.push_back(common[{group.name, group.ranks}]);
        dropped += std::erase_if(dump.entries, [&](const RecorderEntry& entry) {
            const auto [first, last] = by_slot[entry.event.slot];
            return entry.event.kind == EventKind::collective &&
                   (entry.sequence < first || entry.sequence > last);
        });
    }
    return dropped;
}

/// The time from one operation's end to the next one's call is compute, where the dump has durations.
void write_script(RecorderDump& dump) {
    TraceScript& script = dump.file.script;
    std::vector<std::uint32_t> receives;
    const RecorderEntry* previous = nullptr;
    for (const RecorderEntry& entry : dump.entries) {
        TraceEvent event = entry.event;
        const bool together = previous != nullptr && event.kind != EventKind::collective &&
                              previous->event.kind != EventKind::collective &&
                              previous->event.slot == event.slot && previous->sequence == entry.sequence;
        if (!together) {
            for (const std::uint32_t receive : std::exchange(receives, {})) script.wait_for(receive);
            const double gap_ns = previous != nullptr && previous->duration_ms
                                      ? entry.created_ns - previous->created_ns - *previous->duration_ms * 1e6
                                      : 0;
            if (gap_ns >= 1)
                script.issue({.duration = std::chrono::nanoseconds{std::llround(std::min(gap_ns, 1e14))}});
        }
        // Ranks' AlltoAlls may differ in size, and the dump does not say how each is split.
        const auto ranks = std::ssize(dump.file.groups[event.slot].ranks);
        if (event.operation == Operation::alltoall && ranks != 0 && entry.is_uneven)
            event.splits.assign(static_cast<std::size_t>(ranks), event.size.share(ranks));
        if (event.kind == EventKind::receive) {
            receives.push_back(script.issue(std::move(event)));
        } else {
            script.run(std::move(event));
        }
        previous = &entry;
    }
}

TraceInput read_flight_recorder(FileList files, TraceHints /*hints*/) {
    TraceInput input{.world_size = static_cast<std::uint32_t>(files.size())};
    std::vector<RecorderDump> dumps;
    for (const fs::path& file : files) {
        for (const auto& group : dumps.emplace_back(file, files.size() > 1).ranks_by_group) {
            input.world_size = std::max(input.world_size, std::ranges::max(group.second) + 1);
        }
        if (dumps.back().entries.empty())
            input.refuse({file}, "the dump has no entries", "run with TORCH_NCCL_TRACE_BUFFER_SIZE set");
    }
    std::vector<std::uint32_t> everyone(input.world_size);
    std::iota(everyone.begin(), everyone.end(), 0);
    bool timed = false;
    for (RecorderDump& dump : dumps) {
        // The default group lists no ranks.
        for (Trace::Group& group : dump.file.groups)
            group.ranks =
                dump.ranks_by_group.contains(group.name) ? dump.ranks_by_group[group.name] : everyone;
        timed |= std::ranges::any_of(
            dump.entries, [](const RecorderEntry& entry) { return entry.duration_ms.has_value(); });
    }
    input.remark(keep_common_collectives(dumps), "record", "that some rank's ring buffer lacks will not run");
    if (!timed)
        input.trace.remarks.emplace_back(
            "it has no durations (TORCH_NCCL_ENABLE_TIMING), so each rank runs its operations back to back");
    std::vector<RankFile> ranks;
    for (RecorderDump& dump : dumps) {
        write_script(dump);
        ranks.push_back(std::move(dump.file));
        dump.entries = {};
    }
    join_rank_files(input, std::move(ranks), true);
    return input;
}

FormatMatch match_flight_recorder(const FileStart& start) {
    return certain_if(start.has_json_key({"pg_config", "entries", "pg_status"}));
}

}  // namespace

/// A PyTorch profile has a pg_config too, so this comes after that format in the table.
extern const FileFormat flight_recorder_format{.name = "flight-recorder",
                                               .title = "flight-recorder JSON",
                                               .match_start = match_flight_recorder,
                                               .read_trace = read_flight_recorder};

}  // namespace pcclab
