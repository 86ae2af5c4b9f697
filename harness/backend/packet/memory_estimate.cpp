#include "backend/packet/memory_estimate.hpp"

#include <fmt/core.h>

#include "support/text.hpp"

namespace pcclab {
namespace {

// These are the measured slopes of peak memory; docs/performance.md has the method.
constexpr double bytes_for_port = 5500;
constexpr double bytes_for_nic = 3000;
constexpr double bytes_for_qp = 650;
constexpr double bytes_for_connection = 500;

Bytes as_size(double bytes) {
    return Bytes{std::llround(bytes)};
}

std::string gigabytes(Bytes size) {
    return fmt::format("{:.2f} GB", size.bits() / 8e9);
}

}  // namespace

MemoryEstimate::MemoryEstimate(const Scenario& scenario) {
    double connections = 0;
    double all_qps = 0;
    for (const JobLoad& load : scenario.loads) {
        connections += load.connections;
        all_qps += load.qps;
    }
    qp_count = static_cast<std::uint64_t>(all_qps);
    qps = as_size(all_qps * bytes_for_qp + connections * bytes_for_connection);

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
    firmware = as_size(ram * std::min(1.0, all_qps / std::max(1.0, nics)));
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
