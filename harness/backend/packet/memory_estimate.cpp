#include "backend/packet/memory_estimate.hpp"

#include <fmt/core.h>

#include "support/text.hpp"
#include "workload/program/program.hpp"

namespace pcclab {
namespace {

// These are the measured slopes of peak memory; docs/performance.md has the method.
constexpr double bytes_for_port = 5500;
constexpr double bytes_for_nic = 3000;
constexpr double bytes_for_qp = 650;
constexpr double bytes_for_connection = 500;
constexpr double bytes_for_packed_qp = 240;
/// A rank takes its peers in batches, and has about this many QPs that are not packed.
constexpr double open_qps_of_rank = 768;

/// All of a job's flows, or of an exchange's writes, may be under way at once.
bool takes_peers_in_turn(const Job& job) {
    const auto exchanges = [](const Collective& collective) { return is_exchange(collective.operation); };
    return job.rank_program() != nullptr &&
           std::ranges::none_of(job.rank_program()->collectives(), exchanges);
}

Bytes as_size(double bytes) {
    return Bytes{std::llround(bytes)};
}

std::string gigabytes(Bytes size) {
    return fmt::format("{:.2f} GB", size.bits() / 8e9);
}

}  // namespace

MemoryEstimate::MemoryEstimate(const Scenario& scenario) {
    for (const auto& job : scenario.jobs) {
        const JobLoad& load = scenario.loads[job->header().index];
        if (load.qps == 0) continue;
        const double ranks =
            takes_peers_in_turn(*job) ? static_cast<double>(job->rank_program()->members().size()) : load.qps;
        const double open = std::min(load.qps, ranks * open_qps_of_rank);
        qp_count += static_cast<std::uint64_t>(load.qps);
        qps += as_size(open * (bytes_for_qp + load.connections / load.qps * bytes_for_connection) +
                       (load.qps - open) * bytes_for_packed_qp);
    }

    const fabric::Topology& topology = scenario.topology();
    double nics = 0;
    double ram = 0;
    for (HostId host = 0; host < topology.hosts; ++host) {
        if (topology.nic_owner(host) != host) continue;
        ++nics;
        const cores::Image& image = *scenario.firmware_of(host).file().image;
        ram += static_cast<double>(image.ram.size() + (image.checked ? image.checked->ram.size() : 0));
    }
    fabric = as_size(scenario.wiring->ports() * bytes_for_port + nics * bytes_for_nic);
    firmware = as_size(ram * std::min(1.0, static_cast<double>(qp_count) / std::max(1.0, nics)));
}

std::size_t runs_that_fit(const Scenario& scenario, std::optional<Bytes> available, std::size_t wanted) {
    if (!available || !scenario.backend->simulates_packets) return wanted;
    const MemoryEstimate estimate{scenario};
    if (estimate.total() <= *available) {
        return std::min<std::size_t>(wanted, available->count() / std::max(1_B, estimate.total()).count());
    }
    throw InputError(
        {scenario.name},
        fmt::format("the run needs about {} of memory, and {} is available: {} for {} ports, {} for {} QPs "
                    "and {} for the firmware's RAM",
                    gigabytes(estimate.total()), gigabytes(*available), gigabytes(estimate.fabric),
                    with_commas(scenario.wiring->ports()), gigabytes(estimate.qps),
                    with_commas(estimate.qp_count), gigabytes(estimate.firmware)),
        "make the largest of these smaller, free some memory, or use --backend flow");
}

}  // namespace pcclab
