#include "scenario/hpcc_keys.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "formats/fabrics/ns3_quantities.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

std::string hpcc_remark(const HpccEntry& entry, std::string_view remark) {
    constexpr std::size_t longest = 80;
    const std::string values = printable(join(entry.values, " ").substr(0, longest));
    return fmt::format("{}: {}{}{} {}", entry.origin.text(), entry.key.substr(0, longest),
                       values.empty() ? "" : " ", values, remark);
}

/// These keys choose what ns-3 writes out, or tune an algorithm or a load balancer that is not running, or
/// are parsed and never used.
const std::vector<std::string>& harmless_hpcc_keys() {
    static const std::vector<std::string> keys = split(
        "TRACE_FILE ENABLE_TRACE FLOW_FILE FLOW_INPUT_FILE QLEN_MON_START QLEN_MON_END MON_START MON_END "
        "QP_MON_INTERVAL QLEN_MON_INTERVAL BW_MON_INTERVAL SW_MONITORING_INTERVAL "
        "ALPHA_RESUME_INTERVAL RATE_DECREASE_INTERVAL CLAMP_TARGET_RATE RP_TIMER EWMA_GAIN "
        "FAST_RECOVERY_TIMES "
        "RATE_AI RATE_HAI MIN_RATE DCTCP_RATE_AI U_TARGET MI_THRESH FAST_REACT MULTI_RATE SAMPLE_FEEDBACK "
        "INT_MULTI PINT_LOG_BASE PINT_PROB CONWEAVE_TX_EXPIRY_TIME CONWEAVE_REPLY_TIMEOUT_EXTRA "
        "CONWEAVE_PATH_PAUSE_TIME CONWEAVE_EXTRA_VOQ_FLUSH_TIME CONWEAVE_DEFAULT_VOQ_WAITING_TIME "
        "DATA_RATE LINK_DELAY PAUSE_TIME LOAD FLOWGEN_STOP_TIME",
        ' ');
    return keys;
}

bool names_output(std::string_view key) {
    return key.ends_with("_FILE") && (key.find("_OUTPUT_") != key.npos || key.find("_MON_") != key.npos);
}

}  // namespace

HpccKeys::HpccKeys(const fs::path& file)
    : path(file),
      config(file),
      is_conweave(config.has("FLOWGEN_START_TIME") || config.has("FLOWGEN_STOP_TIME")),
      result{Value{Value::Table{}, {file}}} {}

void HpccKeys::set(std::string_view key, Value::Content content, const std::string& from) {
    const HpccEntry* entry = config.take(from);
    result.document.set_path(key, Value{std::move(content), entry != nullptr ? entry->origin : Origin{path}});
}

double HpccKeys::number(const std::string& key, double fallback, double least, double most) {
    const HpccEntry* entry = config.take(key);
    if (entry == nullptr) return fallback;
    double value = fallback;
    problems.attempt([&] { value = entry->number(least, most); });
    if (entry->values.size() > 1) warn(key, "has more than its one number, and the rest is not read");
    return value;
}

std::int64_t HpccKeys::whole(const std::string& key, std::int64_t fallback, std::int64_t least,
                             std::int64_t most) {
    const double value =
        number(key, static_cast<double>(fallback), static_cast<double>(least), static_cast<double>(most));
    if (value == std::floor(value)) return static_cast<std::int64_t>(value);
    problems.add(config.take(key)->origin, fmt::format("{} has the value {}", key, value),
                 "write a whole number");
    return fallback;
}

Rate HpccKeys::rate(const std::string& key, Rate fallback) {
    const HpccEntry* entry = config.take(key);
    if (entry == nullptr) return fallback;
    const std::string text = join(entry->values, " ");
    const std::optional<Rate> value = parse_ns3_rate(text);
    if (!value) {
        problems.add(entry->origin, fmt::format("{} has the value {}", key, in_quotes(text)),
                     "write a rate such as 100Mb/s");
    }
    return value.value_or(fallback);
}

void HpccKeys::note(const std::string& key, std::string_view remark) {
    result.notes.push_back(hpcc_remark(*config.take(key), remark));
}

void HpccKeys::warn(const std::string& key, std::string_view remark) {
    result.warnings.push_back(hpcc_remark(*config.take(key), remark));
}

void report_unused_hpcc_keys(HpccKeys& keys) {
    for (const std::pair<const HpccEntry*, const HpccEntry*>& pair : keys.config.replaced()) {
        keys.result.notes.push_back(
            hpcc_remark(*pair.first, fmt::format("is replaced by line {}", pair.second->origin.line)));
    }
    std::vector<std::string> known = keys.config.asked_keys();
    known.insert(known.end(), harmless_hpcc_keys().begin(), harmless_hpcc_keys().end());
    for (const std::string& key : keys.config.unused_keys()) {
        if (names_output(key) || std::ranges::count(harmless_hpcc_keys(), key) != 0) {
            keys.result.unused_keys.push_back(key);
            continue;
        }
        const std::string advice = suggest(key, known);
        keys.warn(key,
                  "has no effect, because pcclab does not know the key; " +
                      (advice.ends_with('?') ? advice : "if it matters, find its like among --set's keys"));
    }
}

}  // namespace pcclab
