#include "results/causes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "results/cells.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"
#include "workload/program/program.hpp"

namespace pcclab {
namespace {

constexpr auto cause_kinds = std::to_array<Named<DelayKind>>({{DelayKind::transfer, "latency"},
                                                              {DelayKind::latency, "latency"},
                                                              {DelayKind::contention, "contention"},
                                                              {DelayKind::after_contention, "contention"},
                                                              {DelayKind::slow_link, "contention"},
                                                              {DelayKind::rate_limit, "rate-limit"},
                                                              {DelayKind::slow_cores, "rate-limit"},
                                                              {DelayKind::pause, "pause"},
                                                              {DelayKind::pause_storm, "pause"},
                                                              {DelayKind::loss, "loss"},
                                                              {DelayKind::compute, "compute"},
                                                              {DelayKind::late_rank, "late-rank"},
                                                              {DelayKind::late_start, "late-rank"},
                                                              {DelayKind::queueing, "queueing"}});

/// Says where one job's delays were, and what happened there.
class DelayWords {
public:
    DelayWords(const Scenario& scenario, std::uint32_t job)
        : scenario_(scenario),
          wiring_(*scenario.wiring),
          job_(job),
          collectives_(scenario.jobs[job]->collective_set()),
          program_(scenario.jobs[job]->rank_program()) {}

    std::string place(const Delay& delay) const {
        switch (delay.kind) {
        case DelayKind::transfer:
        case DelayKind::latency:
            return collectives_ != nullptr && delay.who != no_index ? collective(delay.who) : flow(delay);
        case DelayKind::contention:
        case DelayKind::after_contention:
        case DelayKind::pause:
            return port(delay) + (is_other_job(delay) ? ", with " + job(delay) : "");
        case DelayKind::slow_link:
        case DelayKind::pause_storm:
        case DelayKind::loss:
            return port(delay);
        case DelayKind::slow_cores:
            return "the cores of " + wiring_.topology().name_of(delay.flow.from);
        case DelayKind::compute:
        case DelayKind::late_rank:
        case DelayKind::queueing:
            return program_ != nullptr ? rank(delay.who) : "its replicas";
        default:
            return flow(delay);
        }
    }

    /// Returns the rest of a sentence that begins with a length of time.
    std::string predicate(const Delay& delay) const {
        const std::string where = place(delay);
        switch (delay.kind) {
        case DelayKind::transfer:
            return "went to transfers that the bound does not count, most of all " + where;
        case DelayKind::latency:
            return "went to round trips, launches and headers, most of all for " + where;
        case DelayKind::contention:
        case DelayKind::after_contention:
            return contention(delay);
        case DelayKind::slow_link:
            return fmt::format("was lost at {}, which a fault had slowed", where);
        case DelayKind::rate_limit:
            return fmt::format("was lost while the firmware held {} below what its path had free{}", where,
                               delay.port == no_port ? "" : ", after congestion at " + port(delay));
        case DelayKind::slow_cores:
            return fmt::format("was lost at a low rate while {} were behind with their events", where);
        case DelayKind::pause:
            return fmt::format("was lost to pauses from the queue at {}, which is not on its path{}",
                               port(delay),
                               is_other_job(delay) ? " and which " + job(delay) + " filled" : "");
        case DelayKind::pause_storm:
            return "was lost to a pause storm from " + where;
        case DelayKind::loss:
            return "went to resending, timeouts and the recovery from losses at " + where;
        case DelayKind::compute:
            return (program_ != nullptr ? "went to computation, most of all on " : "went to the steps of ") +
                   where;
        case DelayKind::queueing:
            return "was spent waiting for a step, for KV memory or for the scheduler's messages";
        case DelayKind::late_rank:
            return "was spent waiting for " + where;
        default:
            return fmt::format("was lost because {}, which ended last, was not due to start sooner", where);
        }
    }

private:
    bool is_other_job(const Delay& delay) const { return delay.who != no_index && delay.who != job_; }
    std::string job(const Delay& delay) const {
        return "the job " + in_quotes(scenario_.jobs[delay.who]->header().name);
    }
    std::string port(const Delay& delay) const {
        if (delay.port != no_port) return wiring_.name_of(delay.port);
        return delay.kind == DelayKind::contention ? "NVLink" : "a link of its path";
    }
    std::string flow(const Delay& delay) const {
        if (delay.flow.from == delay.flow.to) return "its packets";
        return fmt::format("{} to {}", wiring_.topology().name_of(delay.flow.from),
                           wiring_.topology().name_of(delay.flow.to));
    }
    std::string rank(std::uint32_t member) const {
        return fmt::format("rank {} on {}", member,
                           wiring_.topology().name_of(program_->members()[member].host));
    }
    std::string collective(std::uint32_t id) const {
        if (id == kv_transfers) return "the KV caches";
        if (id == pipeline_sends) return "the sends between stages";
        const Collective& one = collectives_->collectives()[id];
        return fmt::format("the {} of {}", name_in(operation_names, one.operation), rounded_text(one.size));
    }

    std::string contention(const Delay& delay) const {
        if (is_other_job(delay)) return fmt::format("was lost sharing {} with {}", port(delay), job(delay));
        const bool is_hashed = scenario_.fabric.switches.routing == fabric::Routing::ecmp &&
                               !scenario_.fabric.switches.moves_qps() && delay.port != no_port &&
                               has_twin(delay.port);
        return is_hashed ? "was lost where ECMP hashes put several of the job's flows on " + port(delay)
                         : fmt::format("was lost sharing {} with the job's own traffic", port(delay));
    }

    /// Returns whether a port joins two switches, and one of them has several links to the other's tier.
    bool has_twin(fabric::PortId link) const {
        const fabric::PortId lower =
            wiring_.tier(wiring_.node_of(link)) <= wiring_.tier(wiring_.peer_node(link)) ? link
                                                                                         : wiring_.peer(link);
        const fabric::NodeId node = wiring_.node_of(lower);
        if (!wiring_.topology().is_switch(node)) return false;
        for (fabric::PortId other = wiring_.first_port(node); other < wiring_.first_port(node + 1); ++other) {
            if (other != lower &&
                wiring_.tier(wiring_.peer_node(other)) == wiring_.tier(wiring_.peer_node(lower)))
                return true;
        }
        return false;
    }

    const Scenario& scenario_;
    const fabric::Wiring& wiring_;
    std::uint32_t job_;
    const CollectiveSet* collectives_;
    const Program* program_;
};

template <class Key>
std::vector<std::pair<Key, double>> greatest_first(const std::map<Key, double>& values) {
    std::vector<std::pair<Key, double>> entries{values.begin(), values.end()};
    std::ranges::stable_sort(entries, std::greater{}, [](const auto& entry) { return entry.second; });
    return entries;
}

/// The delays are of one cause. Its sentence tells of the greatest at its greatest place.
Json cause_json(const DelayWords& words, const Delays& delays) {
    constexpr std::size_t most_places = 5;
    std::map<std::string, double> by_place;
    for (const auto& [delay, seconds] : delays) by_place[words.place(delay)] += seconds;
    const auto places = greatest_first(by_place);
    const auto ranked = greatest_first(delays);
    const Delay& main = std::ranges::find(ranked, places[0].first, [&](const auto& entry) {
                            return words.place(entry.first);
                        })->first;
    const double total = total_of(delays);
    std::string text = fmt::format("{} {}.", rounded_text(from_seconds(total)), words.predicate(main));
    constexpr double nearly_all = 0.9;
    const bool names_one_place =
        main.kind != DelayKind::compute && name_in(cause_kinds, main.kind) != "latency";
    if (names_one_place && places[0].second < nearly_all * total) {
        text += fmt::format(" That place accounts for {:.0f}% of it, and {} for the rest.",
                            100 * places[0].second / total, counted(places.size() - 1, "other"));
    }
    double recovering_s = 0;
    for (const auto& [delay, seconds] : delays)
        recovering_s += delay.kind == DelayKind::after_contention ? seconds : 0;
    if (recovering_s > (1 - nearly_all) * total) {
        text += fmt::format(
            " For {:.0f}% of the time the link had room again, and the firmware still held the rate down.",
            100 * recovering_s / total);
    }
    Json json{{"kind", name_in(cause_kinds, main.kind)},
              {"time_s", total},
              {"where", places[0].first},
              {"text", text},
              {"places", Json::array()}};
    for (const auto& [where, seconds] : std::span{places}.first(std::min(most_places, places.size())))
        json["places"].push_back({{"where", where}, {"time_s", seconds}});
    return json;
}

}  // namespace

/// Delays that have one cure make one cause, so each other job that contends is a cause of its own.
Json causes_json(const Scenario& scenario, std::uint32_t job, const Delays& delays) {
    constexpr double least_share = 0.0005;
    std::map<std::pair<DelayKind, std::uint32_t>, Delays> groups;
    for (const auto& [delay, seconds] : delays) {
        DelayKind kind = delay.kind;
        if (kind == DelayKind::transfer) kind = DelayKind::latency;
        if (kind == DelayKind::after_contention) kind = DelayKind::contention;
        if (seconds > 0) groups[{kind, kind == DelayKind::contention ? delay.who : 0}][delay] = seconds;
    }
    std::map<std::pair<DelayKind, std::uint32_t>, double> totals;
    for (const auto& [key, group] : groups) totals[key] = total_of(group);
    const DelayWords words{scenario, job};
    const double least_s = std::max(1e-12, least_share * total_of(delays));
    Json causes = Json::array();
    for (const auto& [key, seconds] : greatest_first(totals)) {
        if (seconds >= least_s) causes.push_back(cause_json(words, groups.at(key)));
    }
    return causes;
}

void add_findings_of_causes(Json& summary, const Scenario& scenario, const RunRecord& record) {
    constexpr double notable_share = 0.05;
    constexpr std::size_t most = 12;
    std::vector<Json> findings;
    for (const auto& job : scenario.jobs) {
        const JobHeader& header = job->header();
        const bool has_requests = record.jobs[header.index].serving != nullptr;
        const double time_s =
            has_requests && !record.delays.jobs.empty()
                ? total_of(record.delays.jobs[header.index])
                : to_seconds(std::min(record.jobs[header.index].finish, record.end) - header.start);
        for (const Json& cause : cells::list_at(summary["jobs"][header.index], "causes")) {
            if (cause["time_s"] < notable_share * time_s) break;
            if (has_requests && cause["kind"] == "compute") continue;
            findings.push_back(
                {{"kind", cause["kind"]},
                 {"text", fmt::format("In {}{}, {}", has_requests ? "the mean request of " : "",
                                      in_quotes(header.name), cause.value("text", ""))},
                 {"job", header.name},
                 {"time_s", cause["time_s"]}});
        }
    }
    std::ranges::stable_sort(findings, std::greater{},
                             [](const Json& finding) { return finding.value("time_s", 0.0); });
    findings.resize(std::min(most, findings.size()));
    findings.insert(findings.end(), summary["findings"].begin(), summary["findings"].end());
    summary["findings"] = findings;
}

Json explanations_json(const Scenario& scenario, const RunRecord& record) {
    constexpr std::size_t most_links = 200;
    const fabric::Wiring& wiring = *scenario.wiring;
    Json json{{"flows", Json::array()}, {"links", Json::array()}};
    for (const FlowDelays& explained : record.delays.flows) {
        const FlowRecord& flow = record.flows[explained.index];
        Json path = Json::array();
        for (const fabric::PortId port : flow.path) path.push_back(wiring.name_of(port));
        json["flows"].push_back({{"name", explained.name},
                                 {"job", scenario.jobs[flow.job]->header().name},
                                 {"src", flow.from},
                                 {"dst", flow.to},
                                 {"path", path},
                                 {"causes", causes_json(scenario, flow.job, explained.delays)}});
    }

    std::map<fabric::PortId, std::map<std::uint32_t, Delays>> at_ports;
    std::map<fabric::PortId, double> totals;
    for (std::uint32_t job = 0; job < record.delays.jobs.size(); ++job) {
        for (const auto& [delay, seconds] : record.delays.jobs[job]) {
            if (delay.port == no_port || seconds <= 0) continue;
            at_ports[delay.port][job][delay] = seconds;
            totals[delay.port] += seconds;
        }
    }
    for (const auto& entry : greatest_first(totals)) {
        if (json["links"].size() == most_links) break;
        const fabric::PortId port = entry.first;
        Json causes = Json::array();
        for (const auto& [job, delays] : at_ports.at(port)) {
            for (const Json& cause : causes_json(scenario, job, delays)) {
                causes.push_back({{"job", scenario.jobs[job]->header().name},
                                  {"kind", cause["kind"]},
                                  {"time_s", cause["time_s"]},
                                  {"text", cause["text"]}});
            }
        }
        json["links"].push_back(
            {{"index", LinkMap::index_of(wiring, port)}, {"name", wiring.name_of(port)}, {"causes", causes}});
    }
    return json;
}

}  // namespace pcclab
