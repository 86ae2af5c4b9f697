#include "backend/common/path_delays.hpp"

#include <algorithm>
#include <functional>

#include "backend/common/least_times.hpp"
#include "units/count_of.hpp"
#include "workload/inference/serving_outcome.hpp"
#include "workload/program/program_log.hpp"

namespace pcclab {
namespace {

/// Takes up to `seconds` from the chosen delays, from each in proportion. Returns what is still to be taken.
double take_from(Delays& delays, double seconds, const std::function<bool(const Delay&)>& is_chosen) {
    double total = 0;
    for (const auto& [delay, own] : delays) total += is_chosen(delay) ? own : 0;
    if (seconds <= 0 || total <= 0) return seconds;
    for (auto& [delay, own] : delays) own *= is_chosen(delay) ? std::max(0.0, 1 - seconds / total) : 1;
    return std::max(0.0, seconds - total);
}

auto is_of_kind(DelayKind kind) {
    return [kind](const Delay& delay) { return delay.kind == kind; };
}

class JobPath {
public:
    JobPath(const Scenario& scenario, const RunRecord& record, const DelaySource& source, std::uint32_t job)
        : scenario_(scenario),
          record_(record),
          source_(source),
          job_(*scenario.jobs[job]),
          index_(job),
          outcome_(record.jobs[job]),
          end_(std::min(outcome_.finish, record.end)) {}

    Delays of_job() {
        if (end_ <= job_.header().start) return {};
        if (outcome_.serving) return of_mean_request(*outcome_.serving);
        if (job_.rank_program() != nullptr && outcome_.log) {
            follow_ranks(*job_.rank_program(), *outcome_.log);
        } else if (!job_.flows().empty()) {
            follow_flows();
        }
        // A rank that left a collective before the last had come can make a part negative.
        std::erase_if(delays_, [](const auto& entry) { return entry.second <= 0; });
        const double missing_s = to_seconds(end_ - job_.header().start) - total_of(delays_);
        if (missing_s > 0) delays_[{DelayKind::latency}] += missing_s;
        take_from(delays_, -missing_s, [](const Delay&) { return true; });
        take_off_bound();
        return std::move(delays_);
    }

    Delays of_flow(const FlowRecord& flow) {
        if (!job_.flows().empty()) {
            add_flow(flow);
        } else if (const Delays seen = source_.of_flow(flow); !seen.empty()) {
            // The samples of a collective's QP are scaled so that they have all its bytes.
            const auto own = seen.find({DelayKind::transfer});
            const bool has_bytes = own != seen.end() && own->second > 0;
            add_delays(delays_, seen,
                       has_bytes ? least_time_of(scenario_, flow).transfer_s / own->second : 1);
        }
        take_from(delays_, INFINITY, is_of_kind(DelayKind::transfer));
        return std::move(delays_);
    }

private:
    bool is_at_a_host(const Delay& delay) const {
        const fabric::Wiring& wiring = *scenario_.wiring;
        return delay.port == no_port || std::min(delay.port, wiring.peer(delay.port)) < wiring.endpoints();
    }

    /// Takes from the time of the job's own bytes. No routing spares it those at the hosts' ports, so they go
    /// first.
    double take_own_bytes(Delays& delays, double seconds, bool only_at_hosts = false) const {
        const auto is_own = [&](const Delay& delay) {
            return delay.kind == DelayKind::contention && delay.who == index_;
        };
        seconds = take_from(delays, seconds, is_of_kind(DelayKind::transfer));
        seconds = take_from(delays, seconds,
                            [&](const Delay& delay) { return is_own(delay) && is_at_a_host(delay); });
        return only_at_hosts ? seconds : take_from(delays, seconds, is_own);
    }

    /// A job that did not finish has no bound, and keeps all but the time of its bytes at the hosts.
    void take_off_bound() {
        const JobLoad& load = scenario_.loads[index_];
        const bool is_endless = std::ranges::count(job_.flows(), Flow::endless, &Flow::size) != 0;
        if (outcome_.finish == never || is_endless) {
            take_own_bytes(delays_, INFINITY, true);
            if (outcome_.finish == never) return;
        }
        if (scenario_.bus_bandwidths || !load.is_known) return;
        double left_s = take_own_bytes(delays_, load.bound_s);
        // The bound counts no headers, and they are no one's contention.
        const double headers_s =
            load.bound_by.starts_with("the links") ? load.bound_s * (wire_bytes_per_byte(scenario_) - 1) : 0;
        const double moved_s = headers_s - take_own_bytes(delays_, headers_s);
        if (moved_s > 0) delays_[{DelayKind::latency}] += moved_s;
        for (const DelayKind kind : {DelayKind::late_start, DelayKind::compute})
            left_s = take_from(delays_, left_s, is_of_kind(kind));
        left_s = take_from(delays_, left_s, std::not_fn(is_of_kind(DelayKind::latency)));
        take_from(delays_, left_s, is_of_kind(DelayKind::latency));
    }

    /// Returns the proportions of what was seen, less the share that the traffic's least time accounts for.
    Delays excess_in(Delays seen, double least_share) {
        if (seen.empty()) {
            if (!of_whole_job_) of_whole_job_ = source_.of_job(index_);
            seen = *of_whole_job_;
        }
        take_own_bytes(seen, least_share * total_of(seen));
        return seen;
    }

    /// `own` names the traffic in the delays that are its own.
    void add_traffic(double seconds, LeastTime least, const Delays& excess, Delay own) {
        const auto add_own = [&](DelayKind kind, double part) {
            own.kind = kind;
            delays_[own] += part;
            seconds -= part;
        };
        add_own(DelayKind::transfer, std::min(seconds, least.transfer_s));
        const double total = total_of(excess);
        add_own(DelayKind::latency, total > 0 ? std::min(seconds, least.latency_s) : seconds);
        const double excess_s = seconds;
        for (const auto& [delay, part] : excess) {
            if (part <= 0) continue;
            if (delay.kind == DelayKind::transfer || delay.kind == DelayKind::latency) {
                add_own(DelayKind::latency, excess_s * part / total);
            } else {
                delays_[delay] += excess_s * part / total;
            }
        }
    }

    void add_flow(const FlowRecord& flow) {
        const double seconds = to_seconds(flow.completion_time(record_.end));
        const LeastTime least = least_time_of(scenario_, flow);
        const bool has_excess = !flow.path.empty() && seconds > least.transfer_s + least.latency_s;
        Delays excess = has_excess ? excess_in(source_.of_flow(flow), least.transfer_s / seconds) : Delays{};
        excess.erase({DelayKind::transfer});
        add_traffic(seconds, least, excess, {.flow = {flow.from, flow.to}});
    }

    /// The path ends on the last flow to finish, or else on the slowest. A flow that began later than it was
    /// listed was started by the one that its sender had just finished.
    void follow_flows() {
        std::vector<const FlowRecord*> flows;
        const auto first_of = [&](std::uint32_t job) {
            return std::ranges::lower_bound(record_.flows, job, {}, &FlowRecord::job);
        };
        for (const FlowRecord& flow : std::span{first_of(index_), first_of(index_ + 1)}) {
            if (flow.start != never) flows.push_back(&flow);
        }
        if (flows.empty()) return;
        const FlowRecord* flow = std::ranges::max(flows, {}, [&](const FlowRecord* one) {
            const double goodput =
                one->delivered.bits() / to_seconds(one->completion_time(record_.end) + Time{1});
            return std::pair{one->size == Flow::endless ? never : one->finish, -goodput};
        });
        const auto end_of = [](const FlowRecord* one) { return std::pair{one->from, one->finish}; };
        for (bool is_sorted = false;;) {
            add_flow(*flow);
            if (flow->start == job_.header().start + job_.flows()[flow->id].start) break;
            if (!std::exchange(is_sorted, true)) std::ranges::stable_sort(flows, {}, end_of);
            const auto before =
                std::ranges::lower_bound(flows, std::pair{flow->from, flow->start}, {}, end_of);
            if (before == flows.end() || end_of(*before) != std::pair{flow->from, flow->start} ||
                (*before)->start == flow->start)
                break;
            flow = *before;
        }
        delays_[{.kind = DelayKind::late_start, .flow = {flow->from, flow->to}}] +=
            to_seconds(flow->start - job_.header().start);
    }

    void follow_ranks(const Program& program, const ProgramLog& log) {
        const ProgramLog::PathEnd& last = log.path_end();
        PathTotals totals = last.link.totals();
        const Time reached = std::clamp(last.time, job_.header().start, end_);
        if (last.time >= job_.header().start) totals.ranks[last.member].compute += reached - last.link.left;
        if (outcome_.waiting.empty()) {
            totals.ranks[last.member].compute += end_ - reached;
        } else {
            add_traffic(to_seconds(end_ - reached), {}, excess_in({}, 0), {});
        }
        add_ranks(program, log, totals);
        add_collectives(program, log, totals);
    }

    /// A rank that is slowed, or computes for longer than most of its role, is late by that share, even where
    /// no collective shows the others waiting.
    void add_ranks(const Program& program, const ProgramLog& log, const PathTotals& totals) {
        std::vector<std::vector<Time>> by_role(program.roles().size());
        for (std::size_t member = 0; member < program.members().size(); ++member)
            by_role[program.members()[member].role].push_back(log.splits()[member].compute);
        for (std::vector<Time>& times : by_role) std::ranges::sort(times);
        const double least_slowdown =
            std::ranges::min(program.members(), {}, &Program::Member::slowdown).slowdown;
        for (const auto& [member, spent] : totals.ranks) {
            const std::vector<Time>& peers = by_role[program.members()[member].role];
            const double own_s = to_seconds(log.splits()[member].compute);
            const double excess =
                std::max(1 - least_slowdown / program.members()[member].slowdown,
                         own_s > 0 ? 1 - to_seconds(peers[(peers.size() - 1) / 2]) / own_s : 0);
            const double late_s = std::max(to_seconds(spent.late), excess * to_seconds(spent.compute));
            delays_[{.kind = DelayKind::late_rank, .who = member}] += late_s;
            delays_[{.kind = DelayKind::compute, .who = member}] += to_seconds(spent.compute) - late_s;
        }
    }

    void add_collectives(const Program& program, const ProgramLog& log, const PathTotals& totals) {
        struct OfGroup {
            const Communicator* group;
            double transfer_s = 0;
            double sending_s = 0;
            Delays excess;
        };
        std::map<std::uint32_t, OfGroup> groups;
        for (const auto& entry : totals.collectives) {
            const Communicator* group = program.collectives()[entry.first].group;
            groups.try_emplace(group->serial(), OfGroup{group});
        }
        std::map<std::uint32_t, LeastTime> least;
        for (const Collective& collective : program.collectives()) {
            const auto group = groups.find(collective.group->serial());
            if (group == groups.end()) continue;
            const LeastTime& own = least[collective.id] = least_time_of(scenario_, collective);
            const ProgramLog::FinishedRuns& runs = log.runs_of(collective);
            group->second.transfer_s += static_cast<double>(runs.count) * own.transfer_s;
            group->second.sending_s += runs.total_s - static_cast<double>(runs.count) * own.latency_s;
        }
        for (auto& [serial, of] : groups) {
            if (of.group->servers().size() == 1 || of.sending_s <= 0) continue;
            of.excess = excess_in(source_.of_communicator(index_, *of.group), of.transfer_s / of.sending_s);
        }
        for (const auto& [id, spent] : totals.collectives) {
            const auto runs = static_cast<double>(spent.runs);
            add_traffic(to_seconds(spent.time), {runs * least[id].transfer_s, runs * least[id].latency_s},
                        groups.at(program.collectives()[id].group->serial()).excess, {.who = id});
        }
    }

    /// A serving job lasts as long as requests come, so it is a request's time that is divided. The waits
    /// were summed over all requests, and give only the proportions.
    Delays of_mean_request(const ServingOutcome& serving) {
        const RequestSplit split = serving.mean_split();
        delays_[{DelayKind::queueing}] = split.queueing_s;
        delays_[{DelayKind::compute}] = split.compute_s;
        const auto add_wait = [&](const Communicator& group, std::uint32_t who, double seconds,
                                  LeastTime least, double scale) {
            if (seconds <= 0) return;
            const bool is_local = group.servers().size() == 1;
            add_traffic(seconds * scale, {least.transfer_s * scale, least.latency_s * scale},
                        is_local ? Delays{}
                                 : excess_in(source_.of_communicator(index_, group),
                                             std::min(1.0, least.transfer_s / seconds)),
                        {.who = who});
        };
        const auto add_stream = [&](const Communicator* group, std::uint32_t who,
                                    ServingOutcome::StreamWait wait, double scale) {
            if (group == nullptr) return;
            const fabric::Topology& topology = scenario_.topology();
            const Rate rate = group->servers().size() == 1
                                  ? topology.nvlink.rate
                                  : scenario_.wiring->node_rate(topology.nic_owner(group->hosts()[0]));
            add_wait(*group, who, wait.seconds,
                     {8 * wait.bytes * wire_bytes_per_byte(scenario_) / count_of(rate), wait.messages_s},
                     scale);
        };
        double exchange_s = serving.pipeline_waits.seconds;
        for (const auto& entry : serving.collective_waits) exchange_s += entry.second.seconds;
        for (const auto& [id, wait] : serving.collective_waits) {
            const Collective& collective = job_.collective_set()->collectives()[id];
            const LeastTime least = least_time_of(scenario_, collective);
            add_wait(*collective.group, id, wait.seconds,
                     {wait.runs * least.transfer_s, wait.runs * least.latency_s},
                     split.exchange_s / exchange_s);
        }
        add_stream(serving.pipeline_group, pipeline_sends, serving.pipeline_waits,
                   split.exchange_s / exchange_s);
        add_stream(serving.kv_group, kv_transfers, serving.kv_waits,
                   split.kv_transfer_s / serving.kv_waits.seconds);
        std::erase_if(delays_, [](const auto& entry) { return entry.second <= 0; });
        return std::move(delays_);
    }

    const Scenario& scenario_;
    const RunRecord& record_;
    const DelaySource& source_;
    const Job& job_;
    std::uint32_t index_;
    const JobOutcome& outcome_;
    Time end_;
    Delays delays_;
    std::optional<Delays> of_whole_job_;
};

}  // namespace

std::vector<Delays> delays_of_jobs(const Scenario& scenario, const RunRecord& record,
                                   const DelaySource& source) {
    std::vector<Delays> jobs;
    for (const auto& job : scenario.jobs)
        jobs.push_back(JobPath{scenario, record, source, job->header().index}.of_job());
    return jobs;
}

Delays delays_of_flow(const Scenario& scenario, const RunRecord& record, const FlowRecord& flow,
                      const DelaySource& source) {
    return JobPath{scenario, record, source, flow.job}.of_flow(flow);
}

}  // namespace pcclab
