#include "formats/fabrics/htsim_triggers.hpp"

#include <fmt/core.h>

namespace pcclab {
namespace {

/// Plays the triggers, with every flow finishing but the endless ones.
void check_that_all_start(const FlowTriggers& triggers, const FlowFile& file, const std::string& path) {
    std::vector<bool> waiting = triggers.waiting;
    std::vector<std::uint32_t> started;
    for (std::uint32_t flow = 0; flow < waiting.size(); ++flow) {
        if (!waiting[flow]) started.push_back(flow);
    }
    FlowTriggers::Firings firings;
    for (std::size_t i = 0; i < started.size(); ++i) {
        if (file.flows[started[i]].size == Flow::endless) continue;
        for (const std::uint32_t next : triggers.finish(started[i], firings)) {
            waiting[next] = false;
            started.push_back(next);
        }
    }
    if (started.size() == waiting.size()) return;
    const auto first =
        static_cast<std::size_t>(std::find(waiting.begin(), waiting.end(), true) - waiting.begin());
    throw InputError({path, file.lines[first]},
                     fmt::format("{} would never start, of which this is the first",
                                 counted(waiting.size() - started.size(), "flow")),
                     "have its trigger fired often enough, by flows that have a size and do not wait for it");
}

}  // namespace

void HtsimTriggers::define(const LineReader& lines) {
    constexpr std::string_view layout =
        "write `trigger id N oneshot`, `trigger id N multishot` or `trigger id N barrier count N`";
    std::int64_t id = 0;
    std::int64_t count = 0;
    std::string_view type;
    for (std::size_t field = 1; field < lines.fields().size(); ++field) {
        const std::string_view word = lines.fields()[field];
        if (word == "id" && id == 0) {
            id = lines.integer(++field, "the trigger's id", 1, INT32_MAX);
        } else if (word == "count" && count == 0) {
            count = lines.integer(++field, "the trigger's count", 1, max_flows);
        } else if (type.empty() && (word == "oneshot" || word == "multishot" || word == "barrier")) {
            type = word;
        } else {
            lines.fail(in_quotes(word) + " has no meaning here", layout);
        }
    }
    if (id == 0 || type.empty() || (type == "barrier" ? count == 0 : count > 1))
        lines.fail("this trigger is not in one of the three forms", layout);
    Entry& entry = by_id_[id];
    if (entry.line != 0)
        lines.fail(fmt::format("trigger {} is defined on line {} too", id, entry.line), "keep one");
    entry.line = lines.line_number();
    entry.trigger.starts_one = type == "multishot";
    entry.trigger.count = static_cast<std::uint32_t>(std::max<std::int64_t>(count, 1));
}

void HtsimTriggers::check(std::int64_t id, const Entry& entry, const FlowFile& file,
                          const std::string& path) {
    const std::vector<std::uint32_t>& waiting = entry.trigger.flows;
    if (entry.line == 0) {
        throw InputError({path, file.lines[waiting.empty() ? entry.fired_by.front() : waiting.front()]},
                         fmt::format("trigger {} is not defined", id),
                         fmt::format("add a line such as `trigger id {} oneshot`", id));
    }
    if (waiting.empty() || entry.fired_by.empty()) return;
    if (!entry.trigger.starts_one && entry.fired_by.size() > entry.trigger.count) {
        throw InputError({path, entry.line},
                         fmt::format("{} flows fire trigger {}, which takes {}", entry.fired_by.size(), id,
                                     entry.trigger.count),
                         "make it a barrier with that count, or a multishot");
    }
    const HostId sender = file.flows[entry.fired_by.front()].from;
    for (const std::vector<std::uint32_t>* flows : {&waiting, &entry.fired_by}) {
        for (const std::uint32_t flow : *flows) {
            if (file.flows[flow].from == sender) continue;
            throw InputError(
                {path, file.lines[flow]},
                fmt::format(
                    "trigger {} ties this flow of node {} to one of node {}, and a host hears only of "
                    "its own flows here",
                    id, file.flows[flow].from, sender),
                R"(keep each trigger to one sender, or run a collective as a job of kind "collective")");
        }
    }
}

FlowTriggers HtsimTriggers::resolve(const FlowFile& file, const std::string& path) const {
    ProblemList problems;
    FlowTriggers resolved{.waiting = std::vector<bool>(file.flows.size())};
    for (const auto& named : by_id_) {
        const Entry& entry = named.second;
        problems.attempt([&] { check(named.first, entry, file, path); });
        for (const std::uint32_t flow : entry.trigger.flows) resolved.waiting[flow] = true;
        for (const std::uint32_t flow : entry.fired_by)
            resolved.fired_by[flow] = static_cast<std::uint32_t>(resolved.triggers.size());
        resolved.triggers.push_back(entry.trigger);
    }
    problems.throw_if_any();
    check_that_all_start(resolved, file, path);
    return resolved;
}

}  // namespace pcclab
