#include "workload/load_meter.hpp"

#include "support/distinct_sum.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

/// Gigabits that leave and that enter each part of a partition.
struct CutTraffic {
    explicit CutTraffic(std::size_t parts) : out(parts), in(parts) {}

    void add(std::uint32_t from, std::uint32_t to, double gigabits) {
        if (from == to) return;
        out[from] += gigabits;
        in[to] += gigabits;
    }

    std::vector<double> out;
    std::vector<double> in;
};

/// Raises the bound to a cut's time if that is longer, and says whether it did. Of equal cuts the first is
/// kept, which has the fewest hosts.
bool tightens(JobLoad& load, double gigabits, double gbps) {
    if (gigabits == 0 || gigabits / gbps <= load.bound_s * (1 + 1e-12)) return false;
    load.bound_s = gigabits / gbps;
    return true;
}

void bound_by_nvlink(JobLoad& load, const CutTraffic& nvlink, const fabric::Topology& topology) {
    for (HostId gpu = 0; gpu < topology.hosts; ++gpu) {
        if (tightens(load, std::max(nvlink.out[gpu], nvlink.in[gpu]), topology.nvlink.rate.gbps()))
            load.bound_by = "the NVLink of " + topology.name_of(gpu);
    }
}

/// A connection has one more QP if its receiver sends clear-to-sends.
std::uint32_t qps_of(const Connection& connection) {
    return connection.qps + (connection.waits_for_receiver() ? 1 : 0);
}

}  // namespace

std::string hosts_text(const fabric::Topology& topology, std::vector<HostId> hosts) {
    for (HostId& host : hosts) host = topology.id_of(host);
    std::ranges::sort(hosts);
    return (hosts.size() == 1 ? "host " : "hosts ") + spans_text(hosts);
}

JobLoad LoadMeter::measure(const Job& job) const {
    const fabric::Topology& topology = routes_.wiring().topology();
    std::vector<CutTraffic> network;
    for (const fabric::Partition& cut : cuts_) network.emplace_back(cut.out_gbps.size());
    CutTraffic nvlink{topology.hosts};
    JobLoad load;
    DistinctSum qps;
    bool has_listed = false;
    load.is_known = job.demand([&](const Connection& connection, Bytes size) {
        has_listed = true;
        const double bits = size == Flow::endless ? 0 : size.bits();
        if (stays_in_server(topology, connection)) {
            nvlink.add(connection.from, connection.to, bits / 1e9);
            return;
        }
        load.network_bytes += bits / 8;
        load.uses_network = true;
        qps.add(mix(mix(mix(connection.from), connection.to), connection.id), qps_of(connection));
        load.priorities |= fabric::bit_of(connection.priority);
        const std::optional<NicPair> nics =
            load.unreachable ? std::nullopt : choose_nics(routes_, connection);
        if (!nics && !load.unreachable) load.unreachable = connection;
        for (std::size_t i = 0; nics && i < cuts_.size(); ++i)
            network[i].add(cuts_[i].part_of[nics->sender], cuts_[i].part_of[nics->receiver], bits / 1e9);
    });
    if (!load.is_known && !has_listed) {
        load.uses_network = topology.hosts > topology.gpus_per_server;
        load.priorities = fabric::bit_of(job.header().priority);
    }
    load.connections = qps.keys();
    load.qps = qps.total();
    if (load.unreachable || !load.is_known) return load;

    for (std::size_t i = 0; i < cuts_.size(); ++i) {
        const fabric::Partition& cut = cuts_[i];
        std::optional<std::pair<const char*, std::uint32_t>> tightest;
        for (std::uint32_t part = 0; part < cut.out_gbps.size(); ++part) {
            if (tightens(load, network[i].out[part], cut.out_gbps[part]))
                tightest = {"the links out of ", part};
            if (tightens(load, network[i].in[part], cut.in_gbps[part])) tightest = {"the links into ", part};
        }
        if (tightest)
            load.bound_by = tightest->first + hosts_text(topology, cut.gpus_in(graph_, tightest->second));
    }
    bound_by_nvlink(load, nvlink, topology);
    return load;
}

}  // namespace pcclab
