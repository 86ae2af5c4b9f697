#include "formats/traces/pcclab_trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "formats/text/line_reader.hpp"
#include "formats/traces/trace_input.hpp"
#include "support/named.hpp"
#include "workload/flow.hpp"
#include "workload/trace/roofline.hpp"

namespace pcclab {
namespace {

using EventKind = TraceEvent::Kind;

constexpr std::int64_t trace_version = 1;
/// A collective is written as the name of its operation, and the other kinds of event as these.
constexpr std::array<Named<EventKind>, 4> event_kind_names{{{EventKind::compute, "compute"},
                                                            {EventKind::cpu, "cpu"},
                                                            {EventKind::send, "send"},
                                                            {EventKind::receive, "receive"}}};

template <class Rows>
auto value_ignoring_case(const Rows& table, std::string_view word) {
    const auto found =
        std::ranges::find_if(table, [&](const auto& row) { return equal_ignoring_case(row.name, word); });
    return found == table.end() ? std::nullopt : std::optional{found->value};
}

bool is_transfer(const TraceEvent& event) {
    return event.kind == EventKind::send || event.kind == EventKind::receive;
}

bool has_peer(const TraceEvent& event) {
    return is_transfer(event) || (event.kind == EventKind::collective && has_root(event.operation));
}

class TraceFileReader {
public:
    explicit TraceFileReader(const fs::path& path) : path_(path), lines_(path, largest_stream) {}

    Trace read() {
        if (!lines_.next() || !is(0, "pcclab-trace"))
            lines_.fail("this does not start as a trace of pcclab's", "write `pcclab-trace 1` first");
        if (lines_.integer(1, "the format", 1, INT32_MAX) > trace_version) {
            lines_.fail(fmt::format("this pcclab reads traces up to format {}", trace_version),
                        "use a newer pcclab");
        }
        lines_.expect_fields(2, 2, "pcclab-trace 1");
        for (;;) {
            if (!lines_.next()) lines_.fail("the file stops before its `end`", "give all of it");
            if (is(0, "end")) break;
            read_line();
        }
        lines_.expect_fields(1, 1, "end");
        if (trace_.ranks.empty())
            lines_.fail("there are no ranks", "add `rank SCRIPT GROUP...` lines after the scripts");
        if (lines_.next()) lines_.fail("this comes after the `end`", "move it, or remove it");
        report_unused();
        return std::move(trace_);
    }

private:
    void report_unused() {
        std::vector<bool> is_run(trace_.scripts.size());
        for (const Trace::Rank& rank : trace_.ranks) is_run[rank.script] = true;
        std::vector<std::uint32_t> idle;
        for (std::uint32_t script = 0; script < is_run.size(); ++script) {
            if (!is_run[script]) idle.push_back(script);
        }
        if (!idle.empty()) trace_.remarks.push_back("no rank runs script " + spans_text(idle));
        if (!odd_sums_.empty()) {
            trace_.remarks.push_back("the splits in line " + spans_text(odd_sums_) +
                                     " do not add up to the size, and it is the splits that will be sent");
        }
        for (const auto& [word, lines] : idle_words_) {
            trace_.remarks.push_back(
                fmt::format("`{}` has no effect on the operation in line {}", word, spans_text(lines)));
        }
    }

    bool is(std::size_t field, std::string_view word) const {
        return field < lines_.fields().size() && equal_ignoring_case(lines_.fields()[field], word);
    }

    std::uint32_t below(std::size_t field, std::string_view what, std::size_t count) const {
        return static_cast<std::uint32_t>(
            lines_.integer(field, what, 0, static_cast<std::int64_t>(count) - 1));
    }

    Bytes size(std::size_t field) const {
        return lines_.quantity(field, "a size", Bytes{}, largest_transfer);
    }

    void read_line() {
        const auto& fields = lines_.fields();
        if (is(0, "gpus_per_server")) {
            lines_.expect_fields(2, 2, "gpus_per_server COUNT");
            if (std::exchange(has_gpus_per_server_, true))
                lines_.fail("gpus_per_server is given twice", "keep one");
            trace_.gpus_per_server = below(1, "gpus_per_server", fabric::max_gpus_per_server + 1);
        } else if (is(0, "group")) {
            lines_.expect_fields(4, fabric::max_hosts + 3, "group NAME tp|dp|ep|pp|dp_ep|- RANK...");
            Trace::Group& group = trace_.groups.emplace_back(Trace::Group{printable(fields[1])});
            group.parallelism = value_ignoring_case(parallelism_names, fields[2]);
            if (!group.parallelism && !is(2, "-"))
                lines_.fail(in_quotes(fields[2]) + " is not a kind of group",
                            "write tp, dp, ep, pp, cp, dp_ep, etp or -");
            for (std::size_t field = 3; field < fields.size(); ++field)
                group.ranks.push_back(below(field, "a rank", fabric::max_hosts));
        } else if (is(0, "script")) {
            if (!is(1, "sequential") && !is(1, "graph"))
                lines_.fail("this script has no kind", "write `script sequential` or `script graph`");
            lines_.expect_fields(2, 2, "script sequential|graph");
            trace_.scripts.push_back({path_, is(1, "sequential")});
            slots_.push_back(0);
        } else if (is(0, "rank")) {
            read_rank();
        } else {
            read_event();
        }
    }

    void read_rank() {
        if (trace_.ranks.size() == fabric::max_hosts)
            lines_.fail("there are too many ranks", "keep to " + with_commas(fabric::max_hosts));
        Trace::Rank& rank =
            trace_.ranks.emplace_back(Trace::Rank{below(1, "the script", trace_.scripts.size())});
        for (std::size_t field = 2; field < std::max(lines_.fields().size(), 2 + slots_[rank.script]);
             ++field) {
            rank.groups.push_back(below(field, "a group for each slot of its script", trace_.groups.size()));
        }
    }

    void read_event() {
        const auto& fields = lines_.fields();
        const std::optional<EventKind> kind = value_ignoring_case(event_kind_names, fields[0]);
        const std::optional<Operation> operation =
            kind ? Operation::send : value_ignoring_case(nccl_operation_names, fields[0]);
        if (!operation || trace_.scripts.empty() || !trace_.ranks.empty()) {
            lines_.fail(in_quotes(fields[0]) + " has no meaning here",
                        "write groups, then each script with its operations, then ranks");
        }
        TraceScript& script = trace_.scripts.back();
        TraceEvent event{kind.value_or(EventKind::collective), *operation};
        event.line = lines_.line_number();
        if (is_computation(event.kind)) {
            event.duration = lines_.quantity(1, "a time", Time{}, latest_time);
        } else {
            event.size = size(1);
        }
        for (std::size_t field = 2; field < fields.size(); field += 2) read_field(field, event);
        if (!event.splits.empty()) check_splits(event);
        if (!is_computation(event.kind)) slots_.back() = std::max<std::size_t>(slots_.back(), event.slot + 1);
        script.add(std::move(event));
    }

    /// Reads a word that an operation has at most once. It is reported if it does not `apply`.
    std::uint32_t single(std::size_t field, std::string_view word, std::size_t count, bool applies) {
        for (std::size_t earlier = 2; earlier < field; earlier += 2) {
            if (is(earlier, word)) lines_.fail(fmt::format("`{}` is given twice", word), "keep one");
        }
        const std::uint32_t value = below(field + 1, fmt::format("the {}", word), count);
        if (!applies) idle_words_[word].push_back(lines_.line_number());
        return applies ? value : 0;
    }

    void read_field(std::size_t field, TraceEvent& event) {
        if (is(field, "slot")) {
            event.slot = single(field, "slot", 1024, !is_computation(event.kind));
        } else if (is(field, "peer")) {
            event.peer = single(field, "peer", fabric::max_hosts, has_peer(event));
        } else if (is(field, "tag")) {
            event.tag = single(field, "tag", std::size_t{1} << 32, is_transfer(event));
        } else if (is(field, "after")) {
            event.after.push_back(
                below(field + 1, "an earlier operation", trace_.scripts.back().events.size()));
        } else if (is(field, "flops") && event.kind == EventKind::compute) {
            event.flops = lines_.number(field + 1, "flops", 0, most_flops);
        } else if (is(field, "memory") && event.kind == EventKind::compute) {
            event.size = size(field + 1);
        } else if (is(field, "split") && event.operation == Operation::alltoall) {
            event.splits.push_back(size(field + 1));
        } else {
            lines_.fail(in_quotes(lines_.fields()[field]) + " has no meaning here",
                        "write slot, peer, tag, after or split, each with a number");
        }
    }

    /// Each split may have been rounded by a byte.
    void check_splits(const TraceEvent& event) {
        double sum = 0;
        for (const Bytes split : event.splits) sum += static_cast<double>(split.count());
        if (sum > static_cast<double>(largest_transfer.count()))
            lines_.fail("the splits come to over " + exact_text(largest_transfer), "make them smaller");
        if (std::abs(sum - static_cast<double>(event.size.count())) >
            static_cast<double>(event.splits.size()))
            odd_sums_.push_back(lines_.line_number());
    }

    std::string path_;
    LineReader lines_;
    Trace trace_;
    /// How many slots each script uses.
    std::vector<std::size_t> slots_;
    bool has_gpus_per_server_ = false;
    /// The lines in which each word has no effect.
    std::map<std::string_view, std::vector<std::uint32_t>> idle_words_;
    /// The lines whose splits do not add up to their size.
    std::vector<std::uint32_t> odd_sums_;
};

void write_event(std::string& text, const TraceEvent& event) {
    const auto add = [&](std::string_view word, std::int64_t value) {
        text.append(" ").append(word).append(" ") += std::to_string(value);
    };
    text += event.kind == EventKind::collective ? name_of(event.operation)
                                                : name_in(event_kind_names, event.kind);
    text.append(" ") +=
        is_computation(event.kind) ? exact_text(event.duration) : std::to_string(event.size.count());
    if (event.slot != 0) add("slot", event.slot);
    if (event.peer != 0 && has_peer(event)) add("peer", event.peer);
    if (event.tag != 0 && is_transfer(event)) add("tag", event.tag);
    for (const std::uint32_t earlier : event.after) add("after", earlier);
    for (const Bytes split : event.splits) add("split", split.count());
    if (event.flops != 0) text += fmt::format(" flops {}", event.flops);
    if (event.kind == EventKind::compute && event.size != Bytes{}) add("memory", event.size.count());
    text += '\n';
}

std::string numbers_text(const std::vector<std::uint32_t>& numbers) {
    std::string text;
    for (const std::uint32_t number : numbers) text.append(" ") += std::to_string(number);
    return text;
}

TraceInput read_pcclab_trace_input(FileList files, TraceHints /*hints*/) {
    TraceInput input{.trace = read_pcclab_trace(only_file(files))};
    input.world_size = static_cast<std::uint32_t>(input.trace.ranks.size());
    return input;
}

}  // namespace

Trace read_pcclab_trace(const fs::path& path) {
    return TraceFileReader{path}.read();
}

std::string pcclab_trace_text(const Trace& trace) {
    std::string text = fmt::format("pcclab-trace {}\ngpus_per_server {}\n", trace_version,
                                   std::min(trace.gpus_per_server, fabric::max_gpus_per_server));
    for (const Trace::Group& group : trace.groups) {
        std::string name = group.name.empty() ? "_" : group.name;
        std::ranges::replace_if(
            name, [](char c) { return c == '#' || c <= ' '; }, '_');
        text += fmt::format("group {} {}{}\n", name, group.parallelism ? name_of(*group.parallelism) : "-",
                            numbers_text(group.ranks));
    }
    for (const TraceScript& script : trace.scripts) {
        text += script.sequential ? "script sequential\n" : "script graph\n";
        for (const TraceEvent& event : script.events) write_event(text, event);
    }
    for (const Trace::Rank& rank : trace.ranks)
        text += fmt::format("rank {}{}\n", rank.script, numbers_text(rank.groups));
    return text + "end\n";
}

const FileFormat pcclab_trace_format{
    .name = "pcclab-trace",
    .title = "a result's .trace file",
    .match_start =
        [](const FileStart& start) { return certain_if(start.heading.starts_with("PCCLAB-TRACE")); },
    .read_trace = read_pcclab_trace_input};

}  // namespace pcclab
