#include "workload/gpu.hpp"

#include <algorithm>
#include <cctype>

#include "support/text.hpp"

namespace pcclab {
namespace {

using enum GpuGeneration;
using enum GpuLink;

struct GpuRow {
    std::string_view name;
    GpuGeneration generation;
    GpuLink link;
    std::int64_t link_gigabytes_per_s;
    double teraflops;
    std::int64_t memory_gigabytes_per_s;
    std::int64_t memory_gibibytes;
    Rate nic;
    /// Commas separate the products.
    std::string_view products;
    std::uint32_t nvlink_domain = 0;
};

// clang-format off
constexpr auto gpu_rows = std::to_array<GpuRow>({
    {"v100",      volta,     nvlink,   120,  125,  900,  32, 100_Gbps, "V100-SXM2-16GB,V100-SXM2-32GB,V100-SXM3-32GB"},
    {"a100",      ampere,    nvswitch, 240,  312, 2039,  80, 200_Gbps, "A100-SXM,A100-SXM4,A100-80GB,A100-SXM4-80GB,A100-SXM-80GB"},
    {"a100-40gb", ampere,    nvswitch, 240,  312, 1555,  40, 200_Gbps, "A100-SXM4-40GB"},
    {"a800",      ampere,    nvswitch, 160,  312, 2039,  80, 200_Gbps, "A800-SXM,A800-SXM4-80GB"},
    {"h100",      hopper,    nvswitch, 360,  989, 3350,  80, 400_Gbps, "H100-SXM,H100-SXM5,H100-80GB,H100-SXM5-80GB,H100 80GB HBM3"},
    {"h800",      hopper,    nvswitch, 160,  989, 3350,  80, 400_Gbps, "H800-SXM,H800-SXM5"},
    {"h200",      hopper,    nvswitch, 360,  989, 4800, 141, 400_Gbps, "H200-SXM,H200-SXM5"},
    {"h20",       hopper,    nvswitch, 360,  148, 4000,  96, 400_Gbps, "H20-3e"},
    {"gh200",     hopper,    nvlink,   360,  989, 4000,  96, 400_Gbps, "GH200 96GB,GH200 120GB,GH200 480GB,GH200 144G HBM3e"},
    {"b200",      blackwell, nvswitch, 720, 2250, 8000, 180, 400_Gbps, "B200-SXM"},
    {"b300",      blackwell, nvswitch, 720, 2250, 8000, 288, 800_Gbps, "B300 SXM6 AC,B300 SXM6 PC"},
    {"gb200",     blackwell, nvswitch, 720, 2500, 8000, 186, 400_Gbps, "GB200 NVL72", 72},
    {"gb300",     blackwell, nvswitch, 720, 2500, 8000, 288, 800_Gbps, "GB300 NVL72", 72},
    {"a100-pcie", ampere,    pcie,      24,  312, 1935,  80, 200_Gbps, "A100 80GB PCIe,A100-PCIE-40GB,A100-PCIE-80GB"},
    {"a800-pcie", ampere,    pcie,      24,  312, 1935,  80, 200_Gbps, "A800 80GB PCIe"},
    {"h100-pcie", hopper,    pcie,      48,  756, 2000,  80, 400_Gbps, "H100 80GB PCIe"},
    {"h800-pcie", hopper,    pcie,      48,  756, 2000,  80, 400_Gbps, ""},
    {"h100-nvl",  hopper,    pcie,      48,  835, 3900,  94, 400_Gbps, ""},
    {"h200-nvl",  hopper,    pcie,      48,  835, 4800, 141, 400_Gbps, ""},
    {"a10",       ampere,    pcie,      24,  125,  600,  24, 200_Gbps, ""},
    {"a30",       ampere,    pcie,      24,  165,  933,  24, 200_Gbps, ""},
    {"a40",       ampere,    pcie,      24,  150,  696,  48, 200_Gbps, ""},
    {"l4",        ampere,    pcie,      24,  121,  300,  24, 200_Gbps, ""},
    {"l20",       ampere,    pcie,      24,  120,  864,  48, 200_Gbps, ""},
    {"l40",       ampere,    pcie,      24,  181,  864,  48, 200_Gbps, ""},
    {"l40s",      ampere,    pcie,      24,  362,  864,  48, 200_Gbps, ""},
});
// clang-format on

Gpu gpu_of(const GpuRow& row) {
    constexpr std::int64_t gigabyte_bits = 8'000'000'000;
    return {.name = std::string{row.name},
            .products = row.products.empty() ? std::vector<std::string>{} : split(row.products, ','),
            .generation = row.generation,
            .link = row.link,
            .nvlink = Rate{row.link_gigabytes_per_s * gigabyte_bits},
            .flops = row.teraflops * 1e12,
            .memory = Rate{row.memory_gigabytes_per_s * gigabyte_bits},
            .capacity = Bytes{row.memory_gibibytes << 30},
            .nic = row.nic,
            .nvlink_domain = row.nvlink_domain};
}

std::string plain_name(std::string_view name) {
    std::string plain = upper_case(name);
    std::erase_if(plain, [](unsigned char letter) { return std::isspace(letter) || std::ispunct(letter); });
    for (const std::string_view maker : {"NVIDIA", "TESLA"}) {
        if (plain.starts_with(maker)) plain.erase(0, maker.size());
    }
    return plain;
}

}  // namespace

std::span<const Gpu> known_gpus() {
    static const std::vector<Gpu> gpus = [] {
        std::vector<Gpu> all;
        for (const GpuRow& row : gpu_rows) all.push_back(gpu_of(row));
        return all;
    }();
    return gpus;
}

const Gpu* find_gpu(std::string_view name, std::span<const Gpu> table) {
    const auto is_it = [wanted = plain_name(name)](const std::string& known) {
        return !wanted.empty() && plain_name(known) == wanted;
    };
    const auto found = std::find_if(table.rbegin(), table.rend(), [&](const Gpu& gpu) {
        return is_it(gpu.name) || std::ranges::any_of(gpu.products, is_it);
    });
    return found == table.rend() ? nullptr : &*found;
}

}  // namespace pcclab
