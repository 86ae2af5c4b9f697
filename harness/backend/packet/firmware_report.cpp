#include "backend/packet/firmware_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "backend/packet/nic_totals.hpp"
#include "recording/recording.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

using fabric::Nic;

const cores::Instance& instance_of(const Nic* nic) {
    return nic->cluster().instance();
}

/// What one NIC's firmware has left for the result.
struct NicReport {
    HostId host;
    const cores::Firmware* firmware;
    cores::Log log;
    std::vector<cores::Histogram> histograms;
    std::vector<cores::FirmwareWarning> warnings;
    /// These are the values other than 0 of the counters that hold a minimum or a maximum.
    std::vector<std::tuple<std::string, cores::CounterType, std::uint32_t>> extremes;
    /// This is null if the NIC answers probes by itself.
    const cores::Firmware* notification_point;
    cores::Log notification_log;
};

NicReport report_of(const Nic* nic) {
    const cores::Instance& instance = instance_of(nic);
    NicReport report{instance.nic_state().host, &instance.firmware(), instance.log(), instance.histograms(),
                     instance.warnings()};
    instance.visit_counters([&](const cores::Algorithm& algorithm, std::span<const std::uint32_t> values) {
        for (const auto& [id, type] : algorithm.counter_types) {
            if (values[id] != 0) report.extremes.emplace_back(algorithm.counters[id].name, type, values[id]);
        }
    });
    if (const cores::NotificationPoint* point = nic->notification_point()) {
        report.notification_point = &point->program();
        report.notification_log = point->log();
    }
    return report;
}

std::string gather_log(const Scenario& scenario, std::span<const NicReport> nics) {
    std::set<const cores::Firmware*> started;
    std::vector<std::pair<const cores::Log::Entry*, std::string>> at_start;
    std::vector<std::pair<const cores::Log::Entry*, std::string>> entries;
    std::uint64_t cut = 0;
    const auto add = [&](const cores::Firmware& firmware, const cores::Log& log, const std::string& who) {
        if (started.insert(&firmware).second) {
            for (const auto& entry : firmware.log().entries) at_start.emplace_back(&entry, "start");
            cut += firmware.log().cut;
        }
        for (const auto& entry : log.entries) entries.emplace_back(&entry, who);
        cut += log.cut;
    };
    for (const NicReport& nic : nics) {
        const std::string host = scenario.topology().name_of(nic.host);
        add(*nic.firmware, nic.log, host);
        if (nic.notification_point != nullptr)
            add(*nic.notification_point, nic.notification_log, host + " NP");
    }
    std::ranges::stable_sort(entries, {}, [](const auto& entry) { return entry.first->time; });
    entries.insert(entries.begin(), at_start.begin(), at_start.end());

    std::string text;
    for (const auto& [entry, who] : entries) text += log_lines(*entry, who);
    if (cut != 0) {
        text += fmt::format("{} more were cut: each NIC keeps its first {}\n", with_commas(cut),
                            with_commas(cores::Log::most_entries));
    }
    return text;
}

/// Combines the NICs' counters. Those that hold a minimum or a maximum are not added up, and one that is
/// still 0 has seen no value.
std::map<std::string, std::uint64_t> gather_counters(const Deployment& deployment,
                                                     std::span<const NicReport> nics) {
    std::map<std::string, std::uint64_t> counters;
    for (const NicReport& nic : nics) {
        for (const auto& [name, type, value] : nic.extremes) {
            std::uint64_t& known = counters.try_emplace(name, value).first->second;
            if ((value > known) == (type == cores::CounterType::max)) known = value;
        }
    }
    counters.merge(sum_counters(deployment));
    return counters;
}

/// Histograms with the same description and edges are added up, over ports and NICs.
std::string histograms_csv(std::span<const NicReport> nics) {
    std::map<std::pair<std::string, std::vector<std::uint64_t>>, std::vector<std::uint64_t>> totals;
    for (const NicReport& nic : nics) {
        for (const cores::Histogram& histogram : nic.histograms) {
            std::vector<std::uint64_t>& counts = totals[{histogram.description, histogram.edges}];
            counts.resize(histogram.counts.size());
            std::ranges::transform(counts, histogram.counts, counts.begin(), std::plus{});
        }
    }
    std::string text;
    for (const auto& [key, counts] : totals) {
        // Only a plain word is safe from a spreadsheet.
        std::string name = cores::Description::parse(key.first).name;
        std::ranges::replace_if(
            name, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0; }, '_');
        for (std::size_t bin = 0; bin < counts.size(); ++bin) {
            text += fmt::format("{},{},{},{}\n", name, key.second[bin], key.second[bin + 1], counts[bin]);
        }
    }
    return text.empty() ? text : "histogram,from,below,count\n" + text;
}

void gather_warnings(const Scenario& scenario, std::span<const NicReport> nics, RunRecord& record) {
    std::vector<cores::FirmwareWarning> warnings;
    std::set<const cores::Image*> seen;
    for (const NicReport& nic : nics) {
        if (seen.insert(&nic.firmware->image()).second) {
            std::ranges::copy(find_static_warnings(*nic.firmware, scenario.fabric.nic.cluster.algo_slot),
                              std::back_inserter(warnings));
        }
        std::ranges::copy(nic.warnings, std::back_inserter(warnings));
    }
    std::ranges::stable_sort(warnings, {}, &cores::FirmwareWarning::time);
    for (auto [kind, text, first] : cores::explain(warnings)) {
        if (first->event) {
            text += fmt::format(" (first on {} at {}, in a {} event of flow {:#010x})",
                                scenario.topology().name_of(first->host), rounded_text(first->time),
                                name_of(first->event->type), first->event->flow_tag);
        }
        record.firmware_warnings.emplace_back(kind, text);
    }
}

void save_fault(const Deployment& deployment, RunRecord& record) {
    const cores::NicSnapshot* first = nullptr;
    for (const Nic* nic : deployment.nics()) {
        const cores::NicSnapshot* fault = instance_of(nic).fault();
        if (fault != nullptr && (first == nullptr || fault->nic_state.now < first->nic_state.now))
            first = fault;
    }
    if (record.ending.kind != fabric::Ending::Kind::firmware_fault) return;
    std::vector<std::pair<Time, std::string>> recordings;
    if (first != nullptr) {
        Recording recording = Recording::of(*first, deployment.scenario().fabric.nic.probe);
        recording.comment = record.ending.message;
        recording.firmware = stored_name(deployment.scenario(), first->firmware->image());
        recordings.emplace_back(first->nic_state.now, recording.text());
    }
    recordings = deployment.processes().join(std::move(recordings));
    if (recordings.empty()) return;
    record.files["fault.replay"] =
        std::ranges::min(recordings, {}, &std::pair<Time, std::string>::first).second;
    record.ending.message += fault_replay_hint;
}

}  // namespace

std::string log_lines(const cores::Log::Entry& entry, const std::string& who) {
    std::string text;
    for (const std::string& line : split(trim(entry.text), '\n')) {
        text += fmt::format("{:12.3f} us  {}: {}\n", to_microseconds(entry.time), who, printable(line));
    }
    return text;
}

std::string without_replay_hint(const std::string& message) {
    return message.substr(0, message.find(fault_replay_hint));
}

std::string stored_name(const Scenario& scenario, const cores::Image& image) {
    const auto found =
        std::ranges::find_if(scenario.files, [&](const auto& file) { return file.second == image.file; });
    return found == scenario.files.end() ? "" : found->first;
}

void report_firmware(const Deployment& deployment, RunRecord& record) {
    std::vector<NicReport> nics;
    std::ranges::transform(deployment.nics(), std::back_inserter(nics), report_of);
    nics = deployment.processes().join(std::move(nics), Processes::Audience::first);
    record.log = gather_log(deployment.scenario(), nics);
    record.firmware.counters = gather_counters(deployment, nics);
    if (std::string text = histograms_csv(nics); !text.empty())
        record.files["histograms.csv"] = std::move(text);
    gather_warnings(deployment.scenario(), nics, record);
    save_fault(deployment, record);
}

}  // namespace pcclab
