#include "workload/gpu.hpp"

#include <array>

#include "support/text.hpp"

namespace pcclab {
namespace {

constexpr Rate ampere_links(std::int64_t count) {
    return Rate{count * (160_Gbps).bps()};
}

constexpr Rate hopper_links(std::int64_t count) {
    return Rate{count * (164'800_Mbps).bps()};
}

constexpr std::array<Gpu, 5> gpus{{{"a100", ampere_links(12), 312e12, 2.039e12},
                                   {"a800", ampere_links(8), 312e12, 2.039e12},
                                   {"h100", hopper_links(18), 989e12, 3.35e12},
                                   {"h800", hopper_links(8), 989e12, 3.35e12},
                                   {"h200", hopper_links(18), 989e12, 4.8e12}}};

}  // namespace

std::span<const Gpu> known_gpus() {
    return gpus;
}

const Gpu* find_gpu(std::string_view text) {
    const std::string upper = upper_case(text);
    for (const Gpu& gpu : gpus) {
        if (upper.find(upper_case(gpu.name)) != std::string::npos) return &gpu;
    }
    return nullptr;
}

}  // namespace pcclab
