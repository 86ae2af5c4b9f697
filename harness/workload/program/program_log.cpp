#include "workload/program/program_log.hpp"

#include <algorithm>
#include <tuple>

namespace pcclab {

ProgramLog::ProgramLog(const Program& program, Relay relay)
    : relay_(std::move(relay)), splits_(program.members().size()) {
    using Key = std::tuple<Parallelism, Operation, Bytes, std::uint32_t, Algorithm, Protocol>;
    std::map<Key, std::uint32_t> places;
    for (const Collective& one : program.collectives()) {
        const auto [entry, added] =
            places.try_emplace({one.parallelism, one.operation, one.size, one.group->size(),
                                one.method.algorithm, one.method.protocol},
                               kinds_.size());
        if (added) kinds_.push_back({&one});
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

void ProgramLog::add(const Collective& collective, std::uint64_t run, const Part& part) {
    if (relay_) return relay_(collective, run, part);
    const std::scoped_lock lock{mutex_};
    Open& open = open_[collective.id];
    const std::size_t index = run - open.first;
    if (index >= open.runs.size()) open.runs.resize(index + 1);
    open.runs[index].push_back(part);
    // Each rank finishes its runs in order, so the earliest is the first to be whole.
    if (open.runs[0].size() < collective.group->size()) return;
    close(collective, open.runs[0]);
    open.runs[0].clear();
    std::rotate(open.runs.begin(), open.runs.begin() + 1, open.runs.end());
    ++open.first;
}

void ProgramLog::close(const Collective& collective, const std::vector<Part>& parts) {
    const Time start = std::ranges::max_element(parts, {}, &Part::arrived)->arrived;
    const Part& last = *std::ranges::max_element(parts, {}, [](const Part& part) {
        return std::pair{part.finished, part.member};
    });
    for (const Part& part : parts) {
        const Time early = std::clamp(start - part.exposed_from, Time{}, part.exposed);
        Split& split = splits_[part.member];
        split.exposed[static_cast<std::size_t>(collective.parallelism)] += part.exposed - early;
        // To wait for a stage that has nothing to send yet is the pipeline's bubble.
        if (collective.operation != Operation::send) split.late += early;
    }

    Kind& kind = kinds_[open_[collective.id].kind];
    const Time latency = last.finished - start;
    if (std::tuple{-latency, start, last.last_transfer} <
        std::tuple{-kind.latencies.max(), kind.slowest_start, kind.slowest_transfer}) {
        kind.slowest_transfer = last.last_transfer;
        kind.slowest_start = start;
    }
    kind.latencies.add(latency);
    kind.total += std::min(latency, never - kind.total);
    kind.first_start = std::min(kind.first_start, start);
    kind.last_finish = std::max(kind.last_finish, last.finished);
}

}  // namespace pcclab
