#include "scenario/hpcc_import.hpp"

#include <fmt/core.h>

#include "formats/flow_files.hpp"
#include "formats/hpcc_config.hpp"
#include "routing/path.hpp"
#include "scenario/keys.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

using HpccEntry = HpccConfig::Entry;

class HpccImporter {
public:
    explicit HpccImporter(const fs::path& path)
        : path_(path), config_(path), result_{Value{Value::Table{}, {path}}} {}

    HpccImport run(const Value* topology) {
        if (topology != nullptr) {
            result_.document.put("topology", *topology);
        } else {
            set("topology.file", named_file("TOPOLOGY_FILE"), *config_.take("TOPOLOGY_FILE"));
            import_flows();
        }
        read_topology({result_.document.find("topology"), fabric_.resolved, "topology", {}}, fabric_);
        import_nic();
        import_switch();
        import_algorithm();
        import_faults();
        import_outputs(topology == nullptr);
        result_.unused_keys = config_.unused_keys();
        return std::move(result_);
    }

private:
    void set(std::string_view key, Value::Content content, const HpccEntry& from) {
        result_.document.set_path(key, Value{std::move(content), from.origin});
    }
    void set(std::string_view key, Value::Content content) {
        result_.document.set_path(key, Value{std::move(content), {path_}});
    }

    double number(const std::string& key, double fallback, double least, double most) {
        const HpccEntry* entry = config_.take(key);
        return entry != nullptr ? entry->number(least, most) : fallback;
    }

    bool flag(const std::string& key, bool fallback) { return number(key, fallback ? 1 : 0, 0, 1) != 0; }

    /// ns-3 runs from the folder above its configuration's, so a path is tried from there and from the
    /// working folder too.
    std::string named_file(const std::string& key) {
        const HpccEntry* entry = config_.take(key);
        if (entry == nullptr) {
            throw InputError(
                {path_}, key + " is missing",
                "add it; SimAI.conf goes with `pcclab run --workload FILE --topology FILE --config FILE`");
        }
        const fs::path folder = fs::absolute(path_).parent_path();
        for (const fs::path& base : {folder, folder.parent_path(), fs::current_path()}) {
            if (fs::is_regular_file(base / entry->text())) return base / entry->text();
        }
        // The files may have been moved together, out of a folder such as mix/.
        if (const fs::path beside = folder / fs::path{entry->text()}.filename();
            fs::is_regular_file(beside)) {
            return beside;
        }
        entry->fail(
            fmt::format("names {}, which is not in this file's folder, the one above or the working folder",
                        in_quotes(entry->text())),
            "check the path");
    }

    void import_flows() {
        const std::string file = named_file("FLOW_FILE");
        origin_ = read_flow_file(file).origin;
        set("job.0.kind", "flows", *config_.take("FLOW_FILE"));
        set("job.0.file", file, *config_.take("FLOW_FILE"));
        if (const HpccEntry* stop = config_.take("SIMULATOR_STOP_TIME")) {
            const double seconds = stop->number(0, 1e18) - to_seconds(origin_);
            if (seconds <= 0) stop->fail("is before the first flow", "make it later");
            if (seconds < to_seconds(latest_time)) {
                set("duration", exact_text(round_up(from_seconds(seconds) - 500 * Time{1}, 1ns)), *stop);
            }
        }
    }

    void import_nic() {
        const Bytes payload{std::llround(number("PACKET_PAYLOAD_SIZE", 1000, 64, 32768))};
        set("nic.profile", "ideal");
        set("nic.mtu", payload.count());
        set("nic.header", 48);
        set("nic.ack_size", 60);
        set("nic.burst", 1);
        set("nic.mark_echo", "ack");
        set("nic.ack_class", flag("ACK_HIGH_PRIO", false) ? "unpaused" : "data");
        set("nic.ack_every", divide_up(std::llround(number("L2_ACK_INTERVAL", 1, 1, 1e6)), payload.count()));
        set("nic.pacing", flag("RATE_BOUND", true));
        const bool one_for_all = flag("GLOBAL_T", true);
        set("nic.window_follows_rate", flag("VAR_WIN", false));
        if (flag("HAS_WIN", true)) {
            set("nic.window",
                one_for_all ? exact_text(fabric::largest_bandwidth_delay(*fabric_.routes, payload)) : "path");
        }
    }

    /// Looks a link rate up in a map, which is a count and then pairs of a rate and a value.
    std::optional<double> for_rate(const HpccEntry* map, Rate rate, double most) const {
        if (map == nullptr) return std::nullopt;
        const auto pairs = static_cast<std::size_t>(map->number(0, 1000));
        for (std::size_t i = 0; i < pairs; ++i) {
            if (map->number(1, 1e15, 1 + 2 * i) == static_cast<double>(rate.bps())) {
                return map->number(0, most, 2 + 2 * i);
            }
        }
        map->fail(fmt::format("has no entry for links of {}", rounded_text(rate)),
                  fmt::format("add {} and its value, and raise the count", rate.bps()));
    }

    void import_ecn(const std::string& table, Rate rate) {
        for (const auto& [key, name] : {std::pair{"KMIN_MAP", ".kmin"}, {"KMAX_MAP", ".kmax"}}) {
            const HpccEntry* map = config_.take(key);
            if (const auto kilobytes = for_rate(map, rate, 1e9)) {
                set(table + name, std::int64_t{std::llround(*kilobytes * 1000)}, *map);
            }
        }
        const HpccEntry* map = config_.take("PMAX_MAP");
        if (const auto probability = for_rate(map, rate, 1)) set(table + ".pmax", *probability, *map);
    }

    void import_switch() {
        set("switch.buffer", std::int64_t{std::llround(number("BUFFER_SIZE", 16, 0.01, 1e5) * (1 << 20))});
        set("switch.ecn.enabled", flag("ENABLE_QCN", true));
        set("switch.ecn.mark_on", "dequeue");
        // ns-3's threshold is dynamic whatever this key says, so it is only marked as used.
        flag("USE_DYNAMIC_PFC_THRESHOLD", true);

        const fabric::Wiring& wiring = *fabric_.wiring;
        std::set<Rate> other_rates;
        for (fabric::PortId port = wiring.endpoints(); port < wiring.ports(); ++port) {
            other_rates.insert(wiring.link(port).rate);
        }
        if (other_rates.empty()) return;
        import_ecn("switch.ecn", other_rates.extract(other_rates.begin()).value());
        std::size_t index = 0;
        for (const Rate rate : other_rates) {
            const std::string rule = fmt::format("switch.override.{}", index++);
            set(rule + ".rate", exact_text(rate));
            import_ecn(rule + ".ecn", rate);
        }
    }

    void set_parameter(const std::string& name, const std::string& key, const std::string& fallback) {
        const HpccEntry* entry = config_.take(key);
        result_.document.set_path("firmware.params." + name,
                                  Value{entry != nullptr ? entry->text() : fallback,
                                        entry != nullptr ? entry->origin : Origin{path_}});
    }

    void import_algorithm() {
        const HpccEntry* mode = config_.take("CC_MODE");
        const double chosen = mode != nullptr ? mode->number(0, 1000) : 1;
        if (chosen == 3) {
            import_hpcc_algorithm();
        } else if (chosen == 7) {
            import_timely();
        } else if (chosen == 8) {
            import_dctcp();
        } else if (chosen == 1) {
            set("firmware.source", "dcqcn");
            import_dcqcn();
        } else {
            result_.lacks_firmware.emplace(
                mode->origin,
                fmt::format("CC_MODE {} is not built in; 1 (DCQCN), 3 (HPCC), 7 (TIMELY) and 8 (DCTCP) are",
                            mode->values[0]),
                "say what to run in its place, as with --firmware telemetry or --firmware barre");
            import_dcqcn();
        }
    }

    Rate nic_rate() const { return fabric_.wiring->ports() != 0 ? fabric_.wiring->link(0).rate : 100_Gbps; }

    /// Returns the round-trip time of the longest path when it is idle.
    Time base_rtt() {
        const Bytes payload{std::llround(number("PACKET_PAYLOAD_SIZE", 1000, 64, 32768))};
        return std::clamp<Time>(
            round_up(nic_rate().time_for(fabric::largest_bandwidth_delay(*fabric_.routes, payload)), 1ns),
            1us, 10ms);
    }

    void import_hpcc_algorithm() {
        set("firmware.source", "telemetry");
        set("firmware.params.base_rtt", exact_text(base_rtt()));
        set_parameter("eta", "U_TARGET", "0.95");
        set_parameter("max_stage", "MI_THRESH", "5");
        set_parameter("step", "RATE_AI", "5Mb/s");
        set_parameter("min_rate", "MIN_RATE", "100Mb/s");
    }

    void import_timely() {
        set("firmware.source", "timely");
        set_parameter("step", "RATE_AI", "5Mb/s");
        set_parameter("hyper_step", "RATE_HAI", "50Mb/s");
        set_parameter("min_rate", "MIN_RATE", "100Mb/s");
    }

    /// ns-3's DCTCP adds to a rate, and ours to a window.
    void import_dctcp() {
        const HpccEntry* step = config_.take("DCTCP_RATE_AI");
        const std::optional<Rate> rate = parse_quantity<Rate>(step != nullptr ? step->text() : "1000Mb/s");
        if (!rate) step->fail("is not a rate", "write one such as 1000Mb/s");
        set("firmware.source", "dctcp");
        set("firmware.params.step", std::clamp(rate->bytes_in(base_rtt()), 1_B, 1_MiB).count());
        set("firmware.params.initial_rtt", exact_text(base_rtt()));
        set_parameter("g", "EWMA_GAIN", "0.0625");
        set_parameter("min_rate", "MIN_RATE", "100Mb/s");
    }

    void import_dcqcn() {
        // The defaults are ns-3's, whose DCQCN has no byte counter and no bound on a cut.
        set("firmware.params.dce_tcp_g",
            std::int64_t{std::llround(1024 * (1 - number("EWMA_GAIN", 1.0 / 16, 1.0 / 1024, 1)))});
        set("firmware.params.initial_alpha_value", 1024);
        set("firmware.params.rpg_min_dec_fac", 0);
        set("firmware.params.rpg_byte_reset", 0);
        set_parameter("dce_tcp_rtt", "ALPHA_RESUME_INTERVAL", "55");
        set_parameter("rate_reduce_monitor_period", "RATE_DECREASE_INTERVAL", "4");
        set_parameter("rpg_time_reset", "RP_TIMER", "1500");
        set_parameter("rpg_threshold", "FAST_RECOVERY_TIMES", "5");
        set_parameter("clamp_tgt_rate", "CLAMP_TARGET_RATE", "0");
        set_parameter("rpg_ai_rate", "RATE_AI", "5Mb/s");
        set_parameter("rpg_hai_rate", "RATE_HAI", "50Mb/s");
        set_parameter("rpg_min_rate", "MIN_RATE", "100Mb/s");
    }

    void import_faults() {
        Value faults{Value::Array{}, {path_}};
        const auto add = [&](const HpccEntry& from, const char* kind) -> Value& {
            Value& fault = faults.append(Value{Value::Table{}, from.origin});
            fault.put("kind", Value{kind, from.origin});
            return fault;
        };
        if (const HpccEntry* loss = config_.take("ERROR_RATE_PER_LINK");
            loss != nullptr && loss->number(0, 1) > 0) {
            add(*loss, "link-loss").put("rate", Value{loss->number(0, 1), loss->origin});
        }
        if (const HpccEntry* down = config_.take("LINK_DOWN"); down != nullptr && down->number(0, 1e10) > 0) {
            Value& fault = add(*down, "link-down");
            fault.put(
                "at",
                Value{exact_text(std::max(Time{}, 2s - origin_ + from_seconds(down->number(0, 1e10) / 1e6))),
                      down->origin});
            for (const std::size_t end : {1, 2}) {
                fault.set_path(fmt::format("link.{}", end - 1),
                               Value{down->number(0, 1e9, end), down->origin});
            }
            set("switch.reroute_delay", 0);
        }
        if (!faults.children.empty()) result_.document.put("fault", std::move(faults));
    }

    /// A path that would leave the result folder keeps only its last part.
    void set_output(const std::string& name, const std::string& key) {
        const HpccEntry* entry = config_.take(key);
        if (entry == nullptr) return;
        const fs::path path = fs::path{entry->text()}.lexically_normal();
        set("hpcc." + name,
            (path.is_absolute() || path.string().starts_with("..") ? path.filename() : path).string(),
            *entry);
    }

    void import_outputs(bool with_queues) {
        set("hpcc.origin", exact_text(origin_));
        set_output("fct_file", "FCT_OUTPUT_FILE");
        set_output("pfc_file", "PFC_OUTPUT_FILE");
        if (!with_queues) return;
        set_output("qlen_file", "QLEN_MON_FILE");
        const auto instant = [&](const std::string& key, double fallback) {
            return exact_text(
                std::max<Time>(Time{}, 1ns * std::llround(number(key, fallback, 0, 1e14)) - origin_));
        };
        set("hpcc.qlen_from", instant("QLEN_MON_START", 2e9));
        set("hpcc.qlen_until", instant("QLEN_MON_END", 2.1e9));
    }

    fs::path path_;
    HpccConfig config_;
    HpccImport result_;
    /// Only the topology and the routes of this scenario are filled in.
    Scenario fabric_;
    Time origin_{};
};

}  // namespace

HpccImport import_hpcc(const fs::path& path, const Value* topology) {
    return HpccImporter{path}.run(topology);
}

}  // namespace pcclab
