#include "recording/recording.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenario/parameters.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

using cores::EventType;

/// Writes a time exactly and always in microseconds, so that a column of times reads easily.
std::string microseconds_text(Time time) {
    std::string text = fmt::format("{}.{:06}", time / 1us, (time % 1us).count());
    text.erase(text.find_last_not_of('0') + 1);
    if (text.back() == '.') text.pop_back();
    return text + "us";
}

/// Writes a step as a line. It leaves out each key whose value is the reader's default.
struct LineWriter {
    std::string operator()(const step::HandleEvent& handle) const {
        const cores::Event& event = handle.event;
        std::string text = fmt::format("{:<4} at={} flow={:#x}", name_of(event.type),
                                       microseconds_text(handle.at), event.flow_tag);
        const auto add = [&](const char* key, std::uint32_t value, std::uint32_t usual = 0) {
            if (value != usual) text += fmt::format(" {}={}", key, value);
        };
        add("ts", event.timestamp, setup.timestamp_at(handle.at));
        if (event.type != EventType::rtt) {
            add("first", event.first_timestamp, event.timestamp);
        } else if (setup.probe == fabric::ProbeKind::telemetry) {
            text += " data=" + cores::to_hex(std::bit_cast<std::array<std::uint8_t, 12>>(answer_in(event)));
        } else {
            text += fmt::format(" rtt={}ns", event.timestamp - event.first_timestamp);
            add("arrived", event.responder_timestamp);
            add("replied", event.reply_timestamp, event.responder_timestamp);
        }
        add("count", event.count, 1);
        add("bytes", event.bytes);
        if (event.flags != 0) text += fmt::format(" flags={:#x}", event.flags);
        add("subtype", event.subtype);
        add("psn", event.psn);
        add("first_psn", event.first_psn, event.psn);
        if (event.qp_number != 0) text += fmt::format(" qp={:#x}", event.qp_number);
        add("port", event.port);
        add("core", handle.core);
        add("flow_sent", handle.flow_sent);
        for (std::size_t port = 0; port < handle.traffic.size(); ++port) {
            text += fmt::format(" sent{0}={1} received{0}={2}", port, handle.traffic[port].sent.count(),
                                handle.traffic[port].received.count());
        }
        if (is_of_uet(event.type)) {
            add("in_flight", event.uet.in_flight);
            add("packet", event.uet.packet_bytes, usual_uet_packet);
            add("out_of_order", event.uet.out_of_order);
            add("entropy", event.uet.entropy);
            add("entropy_bits", event.uet.entropy_bits, usual_entropy_bits);
            add("paths_wanted", event.uet.paths_wanted);
            add("arrived", event.uet.arrived);
            add("marked", event.uet.marked);
            add("trimmed", event.uet.trimmed);
        }
        return handle.result ? text + " -> " + keys_of(*handle.result) : text;
    }

    std::string operator()(const step::WriteParameter& write) const {
        return fmt::format("param {} {}", write.name, write.value);
    }
    std::string operator()(const cores::MailboxCall& call) const {
        return "mailbox " + cores::to_hex(call.request);
    }
    std::string operator()(const cores::ServiceCall& call) const {
        return fmt::format("service {} {}", call.thread, microseconds_text(call.at));
    }
    std::string operator()(const step::Restart& /*restart*/) const { return "restart"; }
    std::string operator()(const step::RunAlone& alone) const {
        return fmt::format("calm {:#x}", alone.flow);
    }

    std::string operator()(const step::SetContext& set) const {
        std::string text = fmt::format("context {:#x}", set.flow);
        for (const std::uint32_t word : set.words) text += fmt::format(" {:#x}", word);
        return text;
    }

    std::string operator()(const step::SetGlobal& set) const {
        return fmt::format("global {} {} {}", set.symbol, set.offset, cores::to_hex(set.bytes));
    }

    const NicSetup& setup;
};

/// Adds steps that set each part of a variable that has changed since the firmware started.
void add_changes(std::vector<ReplayStep>& steps, const cores::Symbol& symbol, const cores::ByteString& start,
                 const cores::ByteString& now) {
    constexpr std::uint64_t piece = 32;
    const std::uint64_t base = symbol.address - PCCLAB_RAM_BASE;
    if (symbol.is_function || base >= start.size() || symbol.size > start.size() - base) return;
    for (std::uint64_t offset = 0; offset < symbol.size; offset += piece) {
        const std::span bytes = std::span{now}.subspan(base + offset, std::min(piece, symbol.size - offset));
        if (std::equal(bytes.begin(), bytes.end(), &start[base + offset])) continue;
        steps.push_back({step::SetGlobal{symbol.name, offset, {bytes.begin(), bytes.end()}}});
    }
}

}  // namespace

std::string keys_of(const cores::CcResult& result) {
    return fmt::format("rate={}{}{}{}", result.rate, result.wants_probe ? " probe=1" : "",
                       result.has_window ? fmt::format(" window={}", result.window) : "",
                       result.path_count != 0 ? " paths=" + cores::to_hex(result.chosen_paths()) : "");
}

std::size_t count_events(const Recording& recording) {
    return static_cast<std::size_t>(std::ranges::count_if(recording.steps, [](const ReplayStep& step) {
        return std::holds_alternative<step::HandleEvent>(step.action);
    }));
}

step::HandleEvent step_of(const cores::Event& event, const cores::NicState& nic_state,
                          std::size_t counted_ports) {
    const auto traffic = std::span{nic_state.traffic}.first(counted_ports);
    return {nic_state.now,      event, nic_state.core, {traffic.begin(), traffic.end()}, std::nullopt,
            nic_state.flow_sent};
}

ReplayStep step_of(const cores::HostCall& call, const cores::Firmware& firmware) {
    if (const auto* service = std::get_if<cores::ServiceCall>(&call)) return {*service};
    const auto* write = std::get_if<cores::ParameterWrite>(&call);
    if (write == nullptr) return {std::get<cores::MailboxCall>(call)};
    const cores::Parameter& parameter = firmware.catalog().in_slot(write->slot)->parameters[write->id];
    return {step::WriteParameter{parameter.description.name, parameter_text(parameter, write->value)}};
}

std::string line_of(const ReplayStep& step, const NicSetup& setup) {
    return std::visit(LineWriter{setup}, step.action);
}

Recording Recording::of(const cores::NicSnapshot& snapshot, fabric::ProbeKind probe) {
    const cores::Firmware& firmware = *snapshot.firmware;
    Recording recording{.setup = {firmware.port_rates(), snapshot.slot, snapshot.budget,
                                  snapshot.nic_state.clock_offset, probe}};
    if (firmware.catalog().threads_per_counter_set != 0) recording.setup.threads = firmware.threads();
    const std::span past_ram = std::span{snapshot.ram}.subspan(firmware.ram().size());
    const std::span past_context{reinterpret_cast<const std::uint32_t*>(past_ram.data()),
                                 past_ram.size() / sizeof(std::uint32_t)};
    recording.setup.context_bytes = firmware.image().context_bytes();
    if (sizeof(cores::Context) + past_ram.size() > recording.setup.context_bytes)
        recording.setup.context_overrun = cores::ContextOverrun::warn;
    std::vector<ReplayStep>& steps = recording.steps;
    for (const cores::HostCall& call : firmware.calls()) steps.push_back(step_of(call, firmware));
    // Symbols may overlap in a damaged file, so the bytes compared are limited to the size of RAM.
    std::uint64_t left = snapshot.ram.size();
    for (const cores::Symbol& symbol : firmware.image().symbols) {
        if (symbol.address < PCCLAB_RAM_BASE || symbol.size > left) continue;
        left -= symbol.size;
        add_changes(steps, symbol, firmware.ram(), snapshot.ram);
    }
    steps.push_back(
        {step::SetContext{snapshot.event.flow_tag, cores::join_context(snapshot.context, past_context)}});
    steps.push_back({step_of(snapshot.event, snapshot.nic_state, firmware.ports())});
    return recording;
}

std::string Recording::firmware_beside(const fs::path& path) const {
    const fs::path file = fs::absolute(path).parent_path() / firmware;
    if (!fs::is_regular_file(file)) {
        throw InputError({path},
                         firmware.empty()
                             ? "this recording names no firmware"
                             : fmt::format("its firmware, {}, is not beside it", in_quotes(firmware)),
                         "give --firmware");
    }
    return file;
}

std::string Recording::heading() const {
    std::string text = fmt::format("{} {}\n", recording_magic, recording_format);
    for (const std::string& line : split(comment, '\n')) {
        if (!line.empty()) text += "# " + printable(line) + '\n';
    }
    if (!firmware.empty()) text += "firmware " + firmware + '\n';
    text += "ports";
    for (const Rate rate : setup.ports) text += ' ' + exact_text(rate);
    text +=
        fmt::format("\nslot {}\nbudget {}\nclock {}\n", setup.slot, setup.budget, exact_text(setup.clock));
    if (setup.threads != cores::default_threads) text += fmt::format("cores {}\n", setup.threads);
    if (setup.context_bytes != sizeof(cores::Context))
        text += fmt::format("context_bytes {}\n", setup.context_bytes);
    if (setup.context_overrun == cores::ContextOverrun::warn) text += "context_overrun warn\n";
    return text + (setup.probe == fabric::ProbeKind::telemetry ? "probe telemetry\n" : "");
}

std::string Recording::steps_text() const {
    std::string text;
    for (const ReplayStep& step : steps) text += line_of(step, setup) + '\n';
    return text;
}

}  // namespace pcclab
