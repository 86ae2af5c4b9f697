#include "workload/program/program_log.hpp"

#include <algorithm>
#include <cassert>
#include <tuple>

namespace pcclab {

ProgramLog::ProgramLog(const Program& program, Relay relay)
    : program_(program), relay_(std::move(relay)), splits_(program.members().size()) {
    for (const RankRole& role : program.roles()) most_streams_ = std::max(most_streams_, role.streams.size());
    paths_.resize(splits_.size() * most_streams_);
    using Key = std::tuple<Parallelism, Operation, Bytes, std::uint32_t, Algorithm, Protocol>;
    std::map<Key, std::uint32_t> places;
    for (const Collective& one : program.collectives()) {
        const auto [entry, added] =
            places.try_emplace({one.parallelism, one.operation, one.size, one.group->size(),
                                one.method.algorithm, one.method.protocol},
                               stats_.size());
        if (added) stats_.push_back({&one});
        open_.push_back({entry->second});
    }

    constexpr std::size_t most_watched = 64;
    constexpr std::size_t most_spans = 200'000;
    const std::size_t roles = program.roles().size();
    std::vector<bool> seen(roles);
    for (std::uint32_t member = 0; member < splits_.size(); ++member) {
        const std::uint32_t role = program.members()[member].role;
        const bool is_last = role + 1 == roles;
        if (seen[role] || (role + 1 >= most_watched && !is_last)) continue;
        seen[role] = true;
        watched_.push_back({.member = member,
                            .room = most_spans / std::min(roles, most_watched),
                            .cells = std::vector<Cell>(role == 0 || is_last ? program.cells : 0)});
    }
    std::ranges::sort(watched_, {}, [&](const Watched& one) { return program.members()[one.member].role; });
}

ProgramLog::Watched* ProgramLog::watched(std::uint32_t member) {
    const auto found = std::ranges::find(watched_, member, &Watched::member);
    return found == watched_.end() ? nullptr : &*found;
}

void ProgramLog::take(const Entry& entry) {
    const std::span paths{&paths_.at(entry.part.member * most_streams_), most_streams_};
    switch (entry.kind) {
    case Entry::Kind::began:
        std::ranges::fill(paths, PathLink{nullptr, entry.part.finished});
        break;
    case Entry::Kind::ran:
        paths[entry.stream] = add_run(entry, std::move(paths[entry.stream]));
        break;
    case Entry::Kind::waited:
        paths[entry.stream] = paths[entry.subject];
        break;
    case Entry::Kind::ended:
        add_finish(entry.part.member, entry.part.finished, paths[entry.stream]);
        break;
    }
}

PathLink ProgramLog::add_run(const Entry& entry, PathLink before) {
    const Collective& collective = program_.collectives().at(entry.subject);
    const Part& part = entry.part;
    const std::uint64_t run = entry.run;
    // The ranks of one server are on one thread, and share nothing with others until their run is whole.
    std::unique_lock lock{mutex_, std::defer_lock};
    if (collective.group->servers().size() > 1) lock.lock();
    OpenRuns& open = open_[collective.id];
    assert(run >= open.finished.count && "no rank reports a run that all have reported");
    const std::size_t index = run - open.finished.count;
    if (index >= open.runs.size()) open.runs.resize(index + 1);
    OpenRun& own = open.runs[index];
    if (own.parts.empty()) own.step = std::make_shared<PathStep>(PathStep{collective.id});
    own.parts.push_back(part);
    own.step->arrive(part.member, part.arrived, std::move(before));
    PathLink link{own.step, part.finished};
    // Each rank finishes its runs in order, so the earliest is the first to be whole.
    if (open.runs[0].parts.size() < collective.group->size()) return link;
    if (!lock) lock.lock();
    close(collective, open.runs[0]);
    open.runs[0].parts.clear();
    std::rotate(open.runs.begin(), open.runs.begin() + 1, open.runs.end());
    return link;
}

void ProgramLog::add_finish(std::uint32_t member, Time time, PathLink before) {
    const std::scoped_lock lock{mutex_};
    if (std::tuple{time, true, member} <= std::tuple{path_end_.time, has_finish_, path_end_.member}) return;
    path_end_ = {time, member, std::move(before)};
    has_finish_ = true;
}

void ProgramLog::close(const Collective& collective, OpenRun& run) {
    std::vector<Part>& parts = run.parts;
    const Time start = run.step->start;
    const Part last = *std::ranges::max_element(parts, {}, [](const Part& part) {
        return std::pair{part.finished, part.member};
    });
    for (const Part& part : parts) {
        const Time early = std::clamp(start - part.exposed_from, Time{}, part.exposed);
        Split& split = splits_[part.member];
        split.exposed[index_of(collective.parallelism)] += part.exposed - early;
        // To wait for a stage that has nothing to send yet is the pipeline's bubble.
        if (collective.operation != Operation::send) split.late += early;
    }
    stats_[open_[collective.id].stats].add(start, last.finished, last.last_transfer);
    FinishedRuns& finished = open_[collective.id].finished;
    if (finished.count++ == 0) finished.first_start = start;
    finished.last_finish = last.finished;
    finished.total_s += to_seconds(last.finished - start);

    Time waited{};
    if (collective.operation != Operation::send &&
        std::ranges::min(parts, {}, &Part::arrived).arrived < start) {
        const auto median = parts.begin() + std::ssize(parts) / 2 - 1;
        std::ranges::nth_element(parts, median, {}, &Part::arrived);
        waited = start - median->arrived;
    }
    run.step->close(waited);
    if (std::tuple{last.finished, false, last.member} >
        std::tuple{path_end_.time, has_finish_, path_end_.member}) {
        path_end_ = {last.finished, last.member, {run.step, last.finished}};
        has_finish_ = false;
    }
    run.step.reset();
}

void ProgramLog::CollectiveStats::add(Time start, Time finish, HostPair last_transfer) {
    const Time latency = finish - start;
    if (std::tuple{-latency, start, last_transfer} <
        std::tuple{-latencies.max(), slowest_start, slowest_transfer}) {
        slowest_transfer = last_transfer;
        slowest_start = start;
    }
    latencies.add(latency);
    total += std::min(latency, never - total);
}

LatencyHistogram ProgramLog::latencies_of(Parallelism traffic_class) const {
    LatencyHistogram latencies;
    for (const CollectiveStats& stats : stats_) {
        if (class_of(stats.example->parallelism) == traffic_class) latencies.merge(stats.latencies);
    }
    return latencies;
}

void ProgramLog::list_state(State& state) {
    state.each(paths_);
    for (Split& split : splits_) state(split.exposed, split.late);
    state(path_end_, has_finish_);
    state.each(stats_);
    state.each(open_);
}

void ProgramLog::list_member(State& state, std::uint32_t member) {
    state(splits_[member].compute, splits_[member].idle);
    Watched* const own = watched(member);
    if (own == nullptr) return;
    const RankRole& role = program_.roles()[program_.members()[member].role];
    for (std::vector<Span>* spans : {&own->tasks, &own->steps}) {
        spans->resize(state.length(spans->size()));
        for (Span& span : *spans) {
            state(span.stream, span.start, span.end, span.collective);
            State::require(span.stream < role.streams.size());
            state.within(span.task, role.streams[span.stream].tasks);
        }
    }
    state(own->cut);
    state.each(own->cells);
}

}  // namespace pcclab
