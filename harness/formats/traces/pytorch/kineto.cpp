// The PyTorch profiler's trace: NCCL kernels with their sizes, and the GPU's other work between them.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "formats/traces/nccl_names.hpp"
#include "formats/traces/pytorch/profile_file.hpp"
#include "formats/traces/pytorch/torch_calls.hpp"
#include "support/text.hpp"
#include "workload/flow.hpp"

namespace pcclab {
namespace {

using EventKind = TraceEvent::Kind;

constexpr std::string_view other_capture =
    "profile with a newer PyTorch, or use the flight recorder or NCCL's log";
constexpr std::string_view not_damaged = "check that the file is not damaged";

/// Turns the calls of one profile's kernels into its rank's calls.
class CallReader {
public:
    CallReader(const ProfileFile& profile, TorchCapture& capture, TraceInput& input)
        : profile_(profile), capture_(capture), rank_(capture.ranks.back()), input_(input) {}

    /// Returns how many kernels had been launched before the profile began.
    std::size_t read() {
        const std::vector<NcclKernel>& kernels = profile_.nccl_kernels;
        const bool has_sizes =
            std::ranges::any_of(kernels, [](const NcclKernel& kernel) { return !kernel.calls.empty(); });
        std::size_t early = 0;
        for (std::uint32_t launch = 0; launch < kernels.size(); ++launch) {
            const NcclKernel& kernel = kernels[launch];
            for (const ProfiledCall& call : kernel.calls) add_call(call, kernel, launch);
            if (!kernel.calls.empty() || kernel.continues) continue;
            if (has_sizes && early == launch && !kernel.has_launch) {
                ++early;
            } else if (kernel.is_in_graph) {
                input_.refuse({rank_.file.script.file, kernel.line},
                              "its NCCL kernels in CUDA graphs carry no sizes",
                              "profile with CUDA graphs off");
            } else {
                input_.refuse(
                    {rank_.file.script.file, kernel.line}, "its NCCL kernels carry no sizes",
                    has_sizes ? "profile with ProfilerActivity.CPU too, or use NCCL's log" : other_capture);
            }
        }
        // Some versions raise the collectives' number for a transfer too, so it differs from rank to rank.
        for (TorchCall& call : rank_.calls) {
            if (slots_with_transfers_.contains(call.event.slot)) call.sequence = TorchCall::no_sequence;
        }
        return early;
    }

private:
    /// A list of over 30 ranks is cut short, but PyTorch lists only ranks that are evenly spaced.
    std::vector<std::uint32_t> spaced_ranks(const ProfiledCall& call, const Origin& where) const {
        const std::vector<std::uint32_t> start =
            ranks_in(call.ranks.substr(0, call.ranks.find("...")), where);
        const bool has_start = start.size() > 1 && start[1] > start[0];
        const std::uint32_t first = has_start ? start[0] : call.first_rank.value_or(0);
        const std::uint32_t stride = has_start ? start[1] - start[0] : call.rank_stride.value_or(0);
        std::vector<std::uint32_t> ranks;
        for (std::uint32_t rank = first; stride != 0 && ranks.size() < call.group_size; rank += stride) {
            if (rank >= fabric::max_hosts)
                throw InputError(where, "a group's ranks are out of range", not_damaged);
            ranks.push_back(rank);
        }
        return ranks;
    }

    std::vector<std::uint32_t> ranks_of(const ProfiledCall& call, const Origin& where) const {
        std::vector<std::uint32_t> ranks = ranks_in(call.ranks, where);
        if (const auto config = profile_.groups.find(call.group);
            !call.group.empty() && config != profile_.groups.end() && !config->second.empty()) {
            if (!ranks.empty() && std::set(ranks.begin(), ranks.end()) !=
                                      std::set(config->second.begin(), config->second.end())) {
                throw InputError(
                    where,
                    fmt::format("group {} has other ranks here than in pg_config", in_quotes(call.group)),
                    not_damaged);
            }
            if (ranks.empty()) ranks = config->second;
        }
        if (ranks.empty()) ranks = spaced_ranks(call, where);
        if (ranks.empty() && (call.group_size == profile_.world_size || call.group_size == 0))
            ranks = first_ranks(profile_.world_size);
        return ranks;
    }

    std::uint32_t slot_of(const ProfiledCall& call, const Origin& where) {
        const auto [entry, added] = slots_.try_emplace({call.group, call.ranks, call.group_size});
        if (!added) return entry->second;
        const std::uint32_t slot = rank_.file.slot_for(call.group, ranks_of(call, where));
        rank_.group_sizes.resize(rank_.file.groups.size());
        if (call.group_size != 0) rank_.group_sizes[slot] = call.group_size;
        return entry->second = slot;
    }

    /// Splits count rows, which may have many elements each. Returns none if the list is empty or cut short.
    static std::vector<Bytes> splits_of(std::string_view list, Bytes size, const Origin& where) {
        const std::vector<double> rows = numbers_in(list).value_or(std::vector<double>{});
        const double total = std::max(1.0, std::accumulate(rows.begin(), rows.end(), 0.0));
        std::vector<Bytes> splits;
        for (const double own : rows)
            splits.push_back(
                checked_size(std::round(static_cast<double>(size.count()) * own / total), where));
        return splits;
    }

    static void read_splits(const ProfiledCall& profiled, TorchCall& call, const Origin& where) {
        const auto sum = [](std::string_view list) {
            const std::vector<double> numbers = numbers_in(list).value_or(std::vector<double>{});
            return std::accumulate(numbers.begin(), numbers.end(), 0.0);
        };
        // An AlltoAll of lists counts its splits in elements, and may give its input's size for its output's.
        if (profiled.name == "all_to_all" && sum(profiled.in_splits) == profiled.in &&
            sum(profiled.out_splits) > 0)
            call.output = size_of(sum(profiled.out_splits), profiled.type, where);
        call.event.splits = splits_of(profiled.in_splits, call.input, where);
        if (call.output) call.received = splits_of(profiled.out_splits, *call.output, where);
        call.is_even = call.event.splits.empty() && numbers_in(profiled.in_splits).has_value();
    }

    void add_call(const ProfiledCall& profiled, const NcclKernel& kernel, std::uint32_t launch) {
        const Origin where{rank_.file.script.file, profiled.line};
        const std::optional<Operation> operation = operation_named(profiled.name);
        if (!operation) {
            return input_.refuse(
                where,
                "a kernel is an " + in_quotes(profiled.name) + ", whose traffic the trace does not give",
                other_capture);
        }
        TorchCall call{.event = {.kind = EventKind::collective,
                                 .operation = *operation,
                                 .slot = slot_of(profiled, where),
                                 .line = profiled.line},
                       .sequence = profiled.sequence.value_or(TorchCall::no_sequence),
                       .input = size_of(*profiled.in, profiled.type, where),
                       .launch = launch,
                       .type = capture_.type_index(profiled.type, where)};
        if (profiled.out) call.output = size_of(*profiled.out, profiled.type, where);
        if (equal_ignoring_case(profiled.name, "barrier")) call.input = 1_B;
        if (operation == Operation::alltoall) read_splits(profiled, call, where);
        // PyTorch makes these of a Broadcast or a Reduce for each rank if their shares differ.
        call.shares_differ =
            (operation == Operation::allgather && kernel.name.find("_Broadcast") != std::string::npos) ||
            (operation == Operation::reducescatter && kernel.name.find("_Reduce_") != std::string::npos);
        if (has_root(*operation)) {
            call.root_is_known = profiled.member.has_value();
            call.event.peer = profiled.member.value_or(0);
        }
        if (operation == Operation::send) {
            if (!profiled.peer && !profiled.member)
                return input_.refuse(where, "a send or receive does not name its peer", other_capture);
            const bool sends = upper_case(profiled.name).find("SEND") != std::string::npos;
            call.event.kind = sends ? EventKind::send : EventKind::receive;
            call.peer_is_global = profiled.peer.has_value();
            call.event.peer = profiled.peer.value_or(call.event.peer);
            slots_with_transfers_.insert(call.event.slot);
        }
        rank_.add(std::move(call));
    }

    const ProfileFile& profile_;
    TorchCapture& capture_;
    TorchRank& rank_;
    TraceInput& input_;
    std::map<std::tuple<std::string, std::string, std::uint32_t>, std::uint32_t> slots_;
    std::set<std::uint32_t> slots_with_transfers_;
};

/// A moment in a profile at which something happens to an NCCL kernel.
struct KernelMoment {
    double time;
    enum : std::uint8_t { issue, idle, resume } what;
    std::uint32_t kernel;
};

/// One rank's kernels, in the order in which they matter.
struct Timeline {
    std::vector<KernelMoment> moments;
    /// The span from the start of the first kernel to the end of the last one that computes.
    ProfileInterval span;
};

/// If the GPU had nothing else to do when a kernel ended, it was waiting for that kernel.
Timeline timeline_of(ProfileFile& profile) {
    std::vector<ProfileInterval>& busy = profile.other_kernels;
    std::ranges::sort(busy);
    for (std::size_t i = 1; i < busy.size(); ++i) busy[i].end = std::max(busy[i].end, busy[i - 1].end);
    std::vector<KernelMoment> moments;
    std::uint32_t owner = 0;
    for (std::uint32_t i = 0; i < profile.nccl_kernels.size(); ++i) {
        const NcclKernel& kernel = profile.nccl_kernels[i];
        const ProfileInterval time = kernel.time;
        if (!kernel.continues) {
            owner = i;
            moments.push_back({time.start, KernelMoment::issue, i});
        }
        const auto next = std::ranges::lower_bound(busy, time.end, {}, &ProfileInterval::start);
        const double idle_from = next == busy.begin() ? time.start : std::max(time.start, next[-1].end);
        if (idle_from <= time.end)
            moments.insert(moments.end(),
                           {{idle_from, KernelMoment::idle, owner}, {time.end, KernelMoment::resume, owner}});
    }
    if (moments.empty()) return {};
    std::ranges::stable_sort(moments, {}, &KernelMoment::time);
    const double first = moments[0].time;
    return {std::move(moments), busy.empty()
                                    ? ProfileInterval{first, first}
                                    : ProfileInterval{std::min(first, busy[0].start), busy.back().end}};
}

/// All of the time in which the GPU was not waiting for an NCCL kernel is compute.
void write_script(TorchRank& rank, const Timeline& timeline) {
    TraceScript& script = rank.file.script;
    std::multimap<std::uint32_t, std::uint32_t> unfinished;
    double now = timeline.span.start;
    int waits = 0;
    const auto compute_until = [&](double time) {
        if (time - now > to_microseconds(latest_time))
            throw InputError({script.file}, "its kernels are over a day apart", not_damaged);
        if (waits == 0 && time > now)
            script.issue({.duration = std::chrono::nanoseconds{std::llround((time - now) * 1000)}});
        now = time;
    };
    for (const KernelMoment& moment : timeline.moments) {
        compute_until(moment.time);
        if (moment.what == KernelMoment::issue) {
            for (; !rank.calls.empty() && rank.calls[0].launch <= moment.kernel; rank.calls.pop_front()) {
                if (rank.calls[0].kept)
                    unfinished.emplace(moment.kernel, script.issue(std::move(rank.calls[0].event)));
            }
        } else if (moment.what == KernelMoment::idle) {
            ++waits;
        } else {
            --waits;
            const auto [first, last] = unfinished.equal_range(moment.kernel);
            for (auto entry = first; entry != last; ++entry) script.wait_for(entry->second);
            unfinished.erase(first, last);
        }
    }
    compute_until(timeline.span.end);
}

std::string_view how_to_give_sizes(const std::string& foreign_kernel) {
    if (!is_deepep_kernel(foreign_kernel))
        return "describe the job as a training job, or as a job of collectives";
    return R"(to give the sizes of DeepEP's dispatch and combine, which carry the EP traffic, write a training job with its )"
           R"(model and dispatch = "deepep", or jobs of kind "dispatch" and "combine" with tokens, hidden, experts and top_k)";
}

void check_profile(const ProfileFile& profile, const fs::path& path, TraceInput& input) {
    if (profile.world_size != 0 && input.world_size != 0 && profile.world_size != input.world_size) {
        throw InputError({path},
                         fmt::format("this is from a job of {}, and the files before it from one of {}",
                                     counted(profile.world_size, "rank"), input.world_size),
                         "give the profiles of one run");
    }
    if (profile.world_size != 0 && profile.rank.value_or(0) >= profile.world_size) {
        throw InputError({path},
                         fmt::format("this is rank {} of a job of {}", *profile.rank, profile.world_size),
                         not_damaged);
    }
    input.world_size = std::max(input.world_size, profile.world_size);
    if (profile.nccl_kernels.empty() && profile.foreign_kernels != 0) {
        input.refuse(
            {path},
            fmt::format("the trace has no NCCL kernels, and its traffic is in kernels such as {}, which "
                        "carry no sizes",
                        in_quotes(profile.foreign_kernel)),
            how_to_give_sizes(profile.foreign_kernel));
    }
    if (profile.nccl_kernels.empty())
        input.refuse({path}, "the trace has no NCCL kernels",
                     "profile a distributed job with ProfilerActivity.CUDA");
    if (profile.devices.size() > 1) {
        input.refuse({path}, fmt::format("this process ran NCCL on {} GPUs", profile.devices.size()),
                     "profile a job with one process for each GPU, or use NCCL's log");
    }
}

TraceInput read_kineto(FileList files, TraceHints /*hints*/) {
    TraceInput input;
    TorchCapture capture;
    std::map<std::string, Timeline> timelines;
    ProfileFile all;
    std::size_t early = 0;
    for (const fs::path& path : files) {
        ProfileFile profile = read_profile_file(path);
        check_profile(profile, path, input);
        capture.ranks.push_back(
            {.file = {profile.rank ? *profile.rank : rank_in_name(path, files.size() > 1), {path}},
             .is_whole = true});
        early += CallReader{profile, capture, input}.read();
        timelines[path] = timeline_of(profile);
        if (all.foreign_kernels == 0 || is_deepep_kernel(profile.foreign_kernel))
            all.foreign_kernel = profile.foreign_kernel;
        all.foreign_kernels += profile.foreign_kernels;
        all.unlaunched += profile.unlaunched;
    }
    input.remark(early, "NCCL kernel", "from before the profile began will not run, for lack of sizes");
    input.remark(all.unlaunched, "call", "of send or recv with no kernel in the profile will not run");
    input.remark(all.foreign_kernels, "kernel",
                 fmt::format("such as {} will count as compute, since only what NCCL sends is replayed; {}",
                             in_quotes(all.foreign_kernel), how_to_give_sizes(all.foreign_kernel)));
    reconcile_calls(capture, input);
    for (TorchRank& rank : capture.ranks) write_script(rank, timelines[rank.file.script.file]);
    join_torch_ranks(capture, input);
    return input;
}

FormatMatch match_kineto(const FileStart& start) {
    return certain_if(start.has_json_key({"traceEvents", "distributedInfo", "deviceProperties"}));
}

}  // namespace

extern const FileFormat kineto_format{
    .name = "kineto", .title = "PyTorch profiles", .match_start = match_kineto, .read_trace = read_kineto};

}  // namespace pcclab
