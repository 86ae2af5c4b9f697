#include "backend/packet/nic_totals.hpp"

#include <numeric>

namespace pcclab {

std::vector<CoreLoad> core_loads(const Deployment& deployment, Time now) {
    std::vector<CoreLoad> loads;
    loads.reserve(deployment.nics().size());
    for (const fabric::Nic* nic : deployment.nics()) {
        const cores::Cluster& cluster = nic->cluster();
        const auto& handled = cluster.stats().handled;
        loads.push_back({nic->first_endpoint(),
                         std::accumulate(handled.begin(), handled.end(), std::uint64_t{0}),
                         cluster.busy_time(now), cluster.saturated_time(now)});
    }
    return deployment.processes().join(std::move(loads));
}

cores::ClusterStats event_totals(const Deployment& deployment) {
    cores::ClusterStats totals;
    for (const fabric::Nic* nic : deployment.nics()) totals += nic->cluster().stats();
    return deployment.processes().sum(totals);
}

std::vector<Bytes> payload_in_packets(const Deployment& deployment) {
    std::vector<Bytes> own(deployment.scenario().jobs.size());
    for (const fabric::Nic* nic : deployment.nics()) {
        const std::span<const Bytes> delivered = nic->responder().delivered_by_group();
        for (std::size_t job = 0; job < delivered.size(); ++job) own[job] += delivered[job];
    }
    std::vector<Bytes> by_job(own.size());
    for (const std::vector<Bytes>& part : deployment.processes().collect(std::move(own)))
        std::ranges::transform(by_job, part, by_job.begin(), std::plus{});
    return by_job;
}

std::map<std::string, std::uint64_t> sum_counters(const Deployment& deployment) {
    // Counters are summed by algorithm first, since thousands of NICs share a few algorithms.
    std::map<const cores::Algorithm*, std::vector<std::uint64_t>> by_algorithm;
    auto last = by_algorithm.end();
    for (const fabric::Nic* nic : deployment.nics()) {
        nic->cluster().instance().visit_counters(
            [&](const cores::Algorithm& algorithm, std::span<const std::uint32_t> counters) {
                if (last == by_algorithm.end() || last->first != &algorithm)
                    last = by_algorithm.try_emplace(&algorithm, counters.size()).first;
                std::ranges::transform(counters, last->second, last->second.begin(), std::plus{});
            });
    }
    std::map<std::string, std::uint64_t> by_name;
    for (const auto& part : deployment.processes().collect(std::move(by_algorithm))) {
        for (const auto& [algorithm, sums] : part) {
            for (std::size_t id = 0; id < sums.size(); ++id)
                by_name[algorithm->counters[id].name] += sums[id];
        }
    }
    return by_name;
}

}  // namespace pcclab
