// The firmware that each CC_MODE selects, and its parameters.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "scenario/hpcc_keys.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

/// The firmware checks the value, since the ranges are its own.
void pass_parameter(HpccKeys& keys, const std::string& name, const std::string& key,
                    const std::string& fallback) {
    const HpccEntry* entry = keys.config.take(key);
    keys.set("firmware.params." + name, entry != nullptr ? join(entry->values, " ") : fallback, key);
}

void pass_rate(HpccKeys& keys, const std::string& name, const std::string& key, Rate fallback) {
    keys.set("firmware.params." + name, exact_text(keys.rate(key, fallback)), key);
}

void import_dcqcn_keys(HpccKeys& keys, Time /*base_rtt*/) {
    const double gain = 1024 * keys.number("EWMA_GAIN", 1.0 / 16, 1.0 / 1024, 1);
    const std::int64_t old_weight = std::llround(1024 - gain);
    if (std::abs(static_cast<double>(1024 - old_weight) / gain - 1) > 0.01)
        keys.note("EWMA_GAIN", fmt::format("is rounded to {}/1024", 1024 - old_weight));
    keys.set("firmware.params.dce_tcp_g", old_weight);
    // The defaults are ns-3's, whose DCQCN has no byte counter and no bound on a cut.
    keys.set("firmware.params.initial_alpha_value", 1024);
    keys.set("firmware.params.rpg_min_dec_fac", 0);
    keys.set("firmware.params.rpg_byte_reset", 0);
    pass_parameter(keys, "dce_tcp_rtt", "ALPHA_RESUME_INTERVAL", "55");
    pass_parameter(keys, "rate_reduce_monitor_period", "RATE_DECREASE_INTERVAL", "4");
    pass_parameter(keys, "rpg_time_reset", "RP_TIMER", keys.is_conweave ? "300" : "1500");
    pass_parameter(keys, "rpg_threshold", "FAST_RECOVERY_TIMES", keys.is_conweave ? "1" : "5");
    pass_parameter(keys, "clamp_tgt_rate", "CLAMP_TARGET_RATE", "0");
    pass_rate(keys, "rpg_ai_rate", "RATE_AI", 5_Mbps);
    pass_rate(keys, "rpg_hai_rate", "RATE_HAI", 50_Mbps);
    pass_rate(keys, "rpg_min_rate", "MIN_RATE", 100_Mbps);
}

void import_telemetry_keys(HpccKeys& keys, Time base_rtt) {
    keys.set("firmware.params.base_rtt", exact_text(base_rtt));
    pass_parameter(keys, "eta", "U_TARGET", "0.95");
    pass_parameter(keys, "max_stage", "MI_THRESH", "5");
    pass_rate(keys, "step", "RATE_AI", 5_Mbps);
    pass_rate(keys, "min_rate", "MIN_RATE", 100_Mbps);
    if (keys.flag("FAST_REACT", false))
        keys.warn("FAST_REACT",
                  "is not modelled: telemetry reacts once in a round trip, and not to each ACK");
    if (keys.flag("MULTI_RATE", false))
        keys.warn("MULTI_RATE", "is not modelled: telemetry keeps one rate, and not one for each hop");
    if (keys.flag("SAMPLE_FEEDBACK", false))
        keys.warn("SAMPLE_FEEDBACK", "is not modelled: telemetry uses every probe, whatever queue it met");
}

void import_timely_keys(HpccKeys& keys, Time /*base_rtt*/) {
    pass_rate(keys, "step", "RATE_AI", 5_Mbps);
    pass_rate(keys, "hyper_step", "RATE_HAI", 50_Mbps);
    pass_rate(keys, "min_rate", "MIN_RATE", 100_Mbps);
}

/// ns-3's DCTCP adds to a rate, and ours to a window.
void import_dctcp_keys(HpccKeys& keys, Time base_rtt) {
    const Bytes wanted = keys.rate("DCTCP_RATE_AI", 1000_Mbps).bytes_in(base_rtt);
    const Bytes step = std::clamp(wanted, 1_B, 1_MiB);
    if (step != wanted && keys.config.has("DCTCP_RATE_AI"))
        keys.warn("DCTCP_RATE_AI",
                  fmt::format("is beyond dctcp's range, so its step is {}", exact_text(step)));
    keys.set("firmware.params.step", step.count());
    keys.set("firmware.params.initial_rtt", exact_text(base_rtt));
    pass_parameter(keys, "g", "EWMA_GAIN", "0.0625");
    pass_rate(keys, "min_rate", "MIN_RATE", 100_Mbps);
}

void import_no_control(HpccKeys& keys, Time /*base_rtt*/) {
    keys.note("CC_MODE", "selects no algorithm in ASTRA-sim, so it stands for the firmware line-rate");
}

struct HpccMode {
    std::int64_t number;
    const char* firmware;
    void (*import)(HpccKeys&, Time base_rtt);
};

constexpr auto hpcc_modes = std::to_array<HpccMode>({
    {1, "dcqcn", import_dcqcn_keys},
    {3, "telemetry", import_telemetry_keys},
    {7, "timely", import_timely_keys},
    {8, "dctcp", import_dctcp_keys},
    {12, "line-rate", import_no_control},
});

const HpccMode* chosen_hpcc_mode(HpccKeys& keys) {
    const auto* mode = std::ranges::find(hpcc_modes, keys.whole("CC_MODE", 1, 0, 1000), &HpccMode::number);
    if (mode == hpcc_modes.end()) return nullptr;
    // Other forks give that number to algorithms of their own. Only ASTRA-sim's file has this key.
    return mode->import == import_no_control && !keys.config.has("NIC_TOTAL_PAUSE_TIME") ? nullptr : mode;
}

}  // namespace

void import_hpcc_algorithm(HpccKeys& keys, Time base_rtt) {
    if (const HpccMode* mode = chosen_hpcc_mode(keys)) {
        keys.set("firmware.source", mode->firmware);
        mode->import(keys, base_rtt);
        return;
    }
    const HpccEntry& entry = *keys.config.take("CC_MODE");
    keys.result.lacks_firmware.emplace(
        entry.origin,
        fmt::format("CC_MODE {} is not built in; 1 (DCQCN), 3 (HPCC), 7 (TIMELY) and 8 (DCTCP) are",
                    entry.values[0]),
        "say what to run in its place, as with --firmware telemetry, or --firmware line-rate for no control");
    import_dcqcn_keys(keys, base_rtt);
}

std::optional<std::string> hpcc_firmware(const fs::path& path) {
    HpccKeys keys{path};
    const HpccMode* mode = chosen_hpcc_mode(keys);
    if (mode == nullptr || !keys.problems.empty()) return std::nullopt;
    return mode->firmware;
}

}  // namespace pcclab
