// The PyTorch profiler's trace: NCCL kernels with their sizes, and the GPU's other work between them.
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

/// When a kernel ran, in microseconds that may count from 1970.
struct KernelInterval {
    auto operator<=>(const KernelInterval&) const = default;

    double start = 0;
    double end = 0;
};

/// What an event's `args` say of a collective.
struct CollectiveArguments {
    std::string name;
    std::string type;
    std::string group;
    std::string ranks;
    std::string splits;
    std::optional<double> in;
    std::optional<double> out;
    std::optional<std::uint32_t> peer;
    std::uint32_t group_size = 0;
};

struct NcclKernel {
    KernelInterval time;
    std::uint32_t line = 0;
    /// The id of the call that launched the kernel.
    std::string call;
    CollectiveArguments arguments;
};

class KinetoReader final : public JsonReader {
public:
    explicit KinetoReader(TraceInput& input) : input_(input) {}

    RankFile rank_of(const fs::path& path, bool one_of_many) {
        file_.script.file = path;
        read(path);
        file_.rank = rank_ ? *rank_ : rank_in_name(path, one_of_many);
        input_.world_size = std::max(input_.world_size, world_);
        if (kernels_.empty())
            input_.refuse({path}, "the trace has no NCCL kernels",
                          "profile a distributed job with ProfilerActivity.CUDA");
        std::ranges::stable_sort(kernels_, {}, &NcclKernel::time);
        write_script();
        return std::move(file_);
    }

private:
    void on_value(std::string_view text) override {
        if (depth() == 3 && key(0) == "traceEvents") {
            on_event_member(text);
        } else if (depth() == 4 && key(2) == "args") {
            on_argument(text);
        } else if (key(0) == "distributedInfo") {
            if (depth() == 2 && key(1) == "rank") rank_ = integer(text, 0, fabric::max_hosts - 1);
            if (depth() == 2 && key(1) == "world_size")
                world_ = static_cast<std::uint32_t>(integer(text, 1, fabric::max_hosts));
            if (depth() == 4 && key(3) == "pg_name") group_.name = text;
            if (depth() == 5 && key(3) == "ranks")
                group_.ranks.push_back(static_cast<std::uint32_t>(integer(text, 0, fabric::max_hosts - 1)));
        }
    }

    void on_event_member(std::string_view text) {
        const std::string_view name = last_key();
        if (name == "cat") is_kernel_ = equal_ignoring_case(text, "kernel");
        if (name == "name") is_nccl_ = equal_ignoring_case(text.substr(0, 4), "nccl");
        // Times stay text until the event turns out to be a kernel, since most events are not.
        if (name == "ts") start_ = text;
        if (name == "dur") duration_ = text;
        event_.line = event_.line == 0 ? line() : event_.line;
    }

    void on_argument(std::string_view text) {
        const std::string_view name = last_key();
        CollectiveArguments& arguments = event_.arguments;
        if (name == "External id") event_.call = text;
        if (name == "Collective name") arguments.name = text;
        if (name == "dtype") arguments.type = text;
        if (name == "Process Group Name") arguments.group = text;
        if (name == "Process Group Ranks") arguments.ranks = text;
        if (name == "In split size") arguments.splits = text;
        if (name == "In msg nelems") arguments.in = number(text, 0, 1e15);
        if (name == "Out msg nelems") arguments.out = number(text, 0, 1e15);
        if (name == "Group size")
            arguments.group_size = static_cast<std::uint32_t>(integer(text, 0, fabric::max_hosts));
        if (name == "Src Rank" || name == "Dst Rank")
            arguments.peer = integer(text, 0, fabric::max_hosts - 1);
    }

    void on_close() override {
        if (depth() == 3 && key(1) == "pg_config") {
            groups_[group_.name] = group_.ranks;
            group_ = {};
        }
        if (depth() != 2 || key(0) != "traceEvents") return;
        if (is_kernel_) {
            const std::optional<double> start = parse_number(start_);
            const std::optional<double> duration = parse_number(duration_);
            if (!start || !duration || *duration < 0 || std::abs(*start) + *duration > 1e17) {
                throw InputError(origin(), "a kernel has no ts or dur that is a time",
                                 "capture the trace again");
            }
            event_.time = {*start, *start + *duration};
            if (is_nccl_) {
                kernels_.push_back(std::move(event_));
            } else {
                busy_.push_back(event_.time);
            }
        } else if (event_.arguments.in && !event_.arguments.name.empty()) {
            // Some versions give the sizes only on the call that launched the kernel.
            calls_.try_emplace(event_.call, std::move(event_.arguments));
        }
        if (kernels_.size() + calls_.size() > max_trace_events / 4 || busy_.size() > 10 * max_trace_events) {
            throw InputError(origin(), "there are too many kernels", "profile fewer steps");
        }
        event_ = {};
        is_kernel_ = is_nccl_ = false;
        start_.clear();
        duration_.clear();
    }

    std::vector<std::uint32_t> ranks_of(const CollectiveArguments& arguments, const Origin& where) {
        std::vector<std::uint32_t> ranks = ranks_in(arguments.ranks, where);
        if (ranks.empty()) ranks = groups_[arguments.group];
        if (ranks.empty() && (arguments.group_size == world_ || arguments.group_size == 0)) {
            ranks.resize(world_);
            std::iota(ranks.begin(), ranks.end(), 0);
        }
        return ranks;
    }

    TraceEvent event_of(const NcclKernel& kernel) {
        const Origin where{file_.script.file, kernel.line};
        const CollectiveArguments& arguments = kernel.arguments.in ? kernel.arguments : calls_[kernel.call];
        const std::optional<Operation> operation = operation_named(arguments.name);
        TraceEvent event{.kind = EventKind::collective,
                         .operation = operation.value_or(Operation::sendrecv),
                         .line = kernel.line};
        if (!arguments.in || !operation) {
            input_.refuse(where,
                          arguments.in ? "a kernel is an " + in_quotes(arguments.name) +
                                             ", whose traffic the trace does not give"
                                       : "its NCCL kernels carry no sizes",
                          "profile with a newer PyTorch, or use the flight recorder or NCCL's log");
            return {};
        }
        const std::vector<std::uint32_t> ranks = ranks_of(arguments, where);
        event.slot = file_.slot_for(arguments.group, ranks);
        event.size =
            size_of(operation == Operation::alltoall ? *arguments.in
                                                     : std::max(*arguments.in, arguments.out.value_or(0)),
                    arguments.type, where);
        if (equal_ignoring_case(arguments.name, "barrier")) event.size = 1_B;
        if (operation == Operation::send) {
            event.kind = equal_ignoring_case(arguments.name, "send") ? EventKind::send : EventKind::receive;
            const auto peer = std::ranges::find(ranks, arguments.peer);
            if (peer == ranks.end())
                input_.refuse(where, "a send or receive does not name a rank of its group",
                              "profile with a newer PyTorch, or use the flight recorder or NCCL's log");
            event.peer = static_cast<std::uint32_t>(peer - ranks.begin());
        }
        // Splits count rows, which may have many elements each.
        const std::optional<std::vector<double>> rows =
            operation == Operation::alltoall ? numbers_in(arguments.splits) : std::vector<double>{};
        cut_splits_ += std::size_t{!rows};
        const double total = rows ? std::accumulate(rows->begin(), rows->end(), 0.0) : 0;
        for (std::size_t i = 0; total > 0 && i < rows->size(); ++i) {
            event.splits.push_back(
                checked_size(static_cast<double>(event.size.count()) * (*rows)[i] / total, where));
        }
        return event;
    }

    /// If the GPU had nothing else to do when a kernel ended, it was waiting for that kernel, and the wait is
    /// not compute.
    void write_script() {
        std::ranges::sort(busy_);
        for (std::size_t i = 1; i < busy_.size(); ++i)
            busy_[i].end = std::max(busy_[i].end, busy_[i - 1].end);
        struct Point {
            double time;
            enum : std::uint8_t { issue, idle, resume } what;
            std::size_t kernel;
        };
        std::vector<Point> points;
        for (std::size_t i = 0; i < kernels_.size(); ++i) {
            const KernelInterval time = kernels_[i].time;
            points.push_back({time.start, Point::issue, i});
            const auto next = std::ranges::lower_bound(busy_, time.end, {}, &KernelInterval::start);
            const double idle_from = next == busy_.begin() ? time.start : std::max(time.start, next[-1].end);
            if (idle_from <= time.end)
                points.insert(points.end(), {{idle_from, Point::idle, i}, {time.end, Point::resume, i}});
        }
        if (points.empty()) return;
        std::ranges::stable_sort(points, {}, &Point::time);

        TraceScript& script = file_.script;
        std::vector<std::uint32_t> events(kernels_.size());
        double now = busy_.empty() ? points[0].time : std::min(points[0].time, busy_[0].start);
        int waits = 0;
        const auto compute_until = [&](double time) {
            if (time - now > to_microseconds(latest_time))
                throw InputError({script.file}, "its kernels are over a day apart",
                                 "check that the file is not damaged");
            if (waits == 0 && time > now)
                script.issue({.duration = std::chrono::nanoseconds{std::llround((time - now) * 1000)}});
            now = time;
        };
        for (const Point& point : points) {
            compute_until(point.time);
            if (point.what == Point::issue)
                events[point.kernel] = script.issue(event_of(kernels_[point.kernel]));
            if (point.what == Point::resume) script.wait_for(events[point.kernel]);
            waits += point.what == Point::idle ? 1 : (point.what == Point::resume ? -1 : 0);
        }
        if (!busy_.empty()) compute_until(busy_.back().end);
        input_.remark(
            cut_splits_, "AlltoAll",
            fmt::format("of rank {} will be even, since the trace cuts their splits short", file_.rank));
    }

    TraceInput& input_;
    RankFile file_;
    std::optional<std::uint32_t> rank_;
    std::uint32_t world_ = 0;
    Trace::Group group_;
    std::map<std::string, std::vector<std::uint32_t>> groups_;

    NcclKernel event_;
    bool is_kernel_ = false;
    bool is_nccl_ = false;
    std::string start_;
    std::string duration_;

    std::vector<NcclKernel> kernels_;
    std::map<std::string, CollectiveArguments> calls_;
    std::vector<KernelInterval> busy_;
    std::size_t cut_splits_ = 0;
};

TraceInput read_kineto(FileList files, TraceHints /*hints*/) {
    TraceInput input;
    std::vector<RankFile> ranks;
    for (const fs::path& file : files) ranks.push_back(KinetoReader{input}.rank_of(file, files.size() > 1));
    join_rank_files(input, std::move(ranks), true);
    return input;
}

FormatMatch match_kineto(const FileStart& start) {
    return certain_if(start.has_json_key({"traceEvents", "distributedInfo", "deviceProperties"}));
}

}  // namespace

extern const FileFormat kineto_format{
    .name = "kineto", .title = "PyTorch profiles", .match_start = match_kineto, .read_trace = read_kineto};

}  // namespace pcclab
