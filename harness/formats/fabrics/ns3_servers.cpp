#include "formats/fabrics/ns3_servers.hpp"

#include <fmt/core.h>

#include <map>

#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

/// One GPU's links to NVSwitches.
struct GpuLinks {
    std::map<std::uint32_t, Rate> rate_to;
    Rate total;
    /// The line of the slowest of them.
    std::uint32_t line = 0;
    Rate slowest;
};

/// The value that most share is taken for the right one, so that a message names the odd line.
template <class T>
T commonest(const std::map<T, std::size_t>& counts) {
    return std::ranges::max_element(counts, [](const auto& a, const auto& b) { return a.second < b.second; })
        ->first;
}

class ServerCheck {
public:
    ServerCheck(const fabric::Topology& topology, const Origin& header, ProblemList& problems)
        : topology_(topology), header_(header), problems_(problems), gpus_(topology.hosts) {}

    fabric::NvLink run(std::span<const NvLinkRow> rows) {
        std::map<Time, std::size_t> delays;
        for (const NvLinkRow& row : rows) {
            add(row);
            ++delays[row.delay];
        }
        std::map<Rate, std::size_t> totals;
        for (const GpuLinks& gpu : gpus_) {
            if (gpu.line != 0) ++totals[gpu.total];
        }
        const Time delay = commonest(delays);
        const Rate rate = commonest(totals);
        for (const NvLinkRow& row : rows) check_row(row, delay);
        for (std::uint32_t server = 0; server < topology_.servers(); ++server) check_server(server, rate);
        // A GPU's NVLinks add up. A message crosses two of them.
        return {rate, 2 * delay};
    }

private:
    void refuse(std::size_t line, const std::string& problem, std::string_view cure) {
        problems_.add({header_.source, line}, problem, fmt::format("{}; {}", cure, or_as_network_links));
    }

    fabric::HostId end_of(std::uint32_t server) const {
        return std::min(topology_.hosts, (server + 1) * topology_.gpus_per_server);
    }

    /// A GPU that is alone in its server sends nothing over NVLink.
    bool has_one_gpu(std::uint32_t server) const {
        return end_of(server) - server * topology_.gpus_per_server == 1;
    }

    void add(const NvLinkRow& row) {
        const std::uint32_t server = topology_.server_of(row.gpu);
        if (server_of_nvswitch_.try_emplace(row.nvswitch, server).first->second != server) {
            refuse(row.line, fmt::format("NVSwitch {} joins GPUs of two servers", row.nvswitch),
                   "number each server's GPUs together, and check the GPUs per server in the header");
        }
        // The sum of a million links would overflow.
        constexpr Rate most = 1'000'000_Gbps;
        GpuLinks& gpu = gpus_[row.gpu];
        if (gpu.total > most) {
            return refuse(row.line, fmt::format("a GPU's NVLinks come to over {}", rounded_text(most)),
                          "remove some");
        }
        gpu.rate_to[row.nvswitch] = gpu.rate_to[row.nvswitch] + row.rate;
        gpu.total = gpu.total + row.rate;
        if (gpu.line != 0 && gpu.slowest <= row.rate) return;
        gpu.line = row.line;
        gpu.slowest = row.rate;
    }

    void check_row(const NvLinkRow& row, Time usual_delay) {
        if (has_one_gpu(topology_.server_of(row.gpu))) return;
        if (row.delay != usual_delay) {
            refuse(row.line,
                   fmt::format("the NVLink of GPU {} has a delay of {}, and most have {}",
                               topology_.id_of(row.gpu), rounded_text(row.delay), rounded_text(usual_delay)),
                   "give all NVLinks one delay");
        }
        if (row.loss != 0) {
            refuse(row.line,
                   fmt::format("the NVLink of GPU {} has the error rate {}, and NVLink loses nothing here",
                               topology_.id_of(row.gpu), row.loss),
                   "write 0");
        }
    }

    void check_server(std::uint32_t server, Rate usual_rate) {
        if (has_one_gpu(server)) return;
        const GpuLinks* first = nullptr;
        for (fabric::HostId host = server * topology_.gpus_per_server; host < end_of(server); ++host) {
            const GpuLinks& gpu = gpus_[host];
            const std::uint32_t id = topology_.id_of(host);
            if (gpu.line == 0) {
                refuse(
                    header_.line,
                    fmt::format("the header puts {} GPUs in a server, and GPU {} has no link to an NVSwitch",
                                topology_.gpus_per_server, id),
                    "add the link");
            } else if (gpu.total != usual_rate) {
                refuse(gpu.line,
                       fmt::format("GPU {} has {} of NVLink, and most have {}", id, rounded_text(gpu.total),
                                   rounded_text(usual_rate)),
                       "give all GPUs the same");
            } else if (first == nullptr) {
                first = &gpu;
            } else if (gpu.rate_to != first->rate_to) {
                refuse(gpu.line,
                       fmt::format("GPU {} is not linked to the NVSwitches as the GPU of line {} is", id,
                                   first->line),
                       "link all the GPUs of a server alike, and check the GPUs per server in the header");
            }
        }
    }

    const fabric::Topology& topology_;
    const Origin& header_;
    ProblemList& problems_;
    std::vector<GpuLinks> gpus_;
    std::map<std::uint32_t, std::uint32_t> server_of_nvswitch_;
};

}  // namespace

fabric::NvLink nvlink_of(std::span<const NvLinkRow> rows, const fabric::Topology& topology,
                         const Origin& header, ProblemList& problems) {
    return ServerCheck{topology, header, problems}.run(rows);
}

}  // namespace pcclab
