#include "devtools/replay/replay_nic.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "document/toml_text.hpp"
#include "runtime/fault.hpp"
#include "scenario/parameters.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {

using cores::EventType;

namespace {

/// Whether the first `size` bytes of a symbol lie among the firmware's globals.
bool is_among_globals(const cores::Symbol& symbol, std::uint64_t size, const cores::Image& image) {
    return size <= symbol.size && symbol.address >= PCCLAB_RAM_BASE && symbol.address < image.frame() &&
           size <= image.frame() - symbol.address;
}

/// Finds a global in another build of the same sources. Each build adds its own suffix to a static's name.
const cores::Symbol* same_global(const cores::Symbol& symbol, const cores::Image& other) {
    const auto stem = [](std::string_view name) { return name.substr(0, name.find('.')); };
    const cores::Symbol* found = nullptr;
    for (const cores::Symbol& candidate : other.symbols) {
        if (candidate.size != symbol.size || !is_among_globals(candidate, symbol.size, other)) continue;
        if (candidate.name == symbol.name) return &candidate;
        if (found == nullptr && stem(candidate.name) == stem(symbol.name)) found = &candidate;
    }
    return found;
}

}  // namespace

ReplayNic::ReplayNic(std::shared_ptr<const cores::Firmware> firmware, NicSetup setup, std::string source)
    : firmware_(std::move(firmware)),
      setup_(std::move(setup)),
      source_(std::move(source)),
      nic_(firmware_, setup_.slot, setup_.budget, setup_.context_overrun) {
    if (const cores::Algorithm* algorithm = firmware_->catalog().in_slot(setup_.slot))
        algorithm_ = *algorithm;
    nic_.nic_state().clock_offset = setup_.clock;
}

ReplayNic::StepResult ReplayNic::play(const ReplayStep& step) {
    const Origin origin{source_, step.line};
    return std::visit([&](const auto& action) { return act(action, origin); }, step.action);
}

bool ReplayNic::knows(const ReplayStep& step) const {
    if (const auto* write = std::get_if<step::WriteParameter>(&step.action))
        return find_parameter(algorithm_, write->name).has_value();
    const auto* set = std::get_if<step::SetGlobal>(&step.action);
    return set == nullptr || find_global(*set) != nullptr;
}

ReplayNic::Flow& ReplayNic::flow(std::uint32_t tag) {
    return flows_.try_emplace(tag, Flow{static_cast<std::uint32_t>(flows_.size())}).first->second;
}

cores::Memory ReplayNic::memory_of(std::uint32_t tag) {
    const cores::Memory memory = nic_.memory();
    memory.view<cores::Context>(firmware_->image().context()) = flow(tag).context;
    nic_.select_flow(flow(tag).number);
    return memory;
}

std::vector<cores::FirmwareWarning> ReplayNic::warnings() const {
    std::vector<cores::FirmwareWarning> all = find_static_warnings(*firmware_, setup_.slot);
    all.insert(all.end(), nic_.warnings().begin(), nic_.warnings().end());
    return all;
}

const cores::Symbol* ReplayNic::find_global(const step::SetGlobal& set) const {
    const cores::Image& image = firmware_->image();
    const std::uint64_t end = set.offset + set.bytes.size();
    const auto found = std::ranges::find_if(image.symbols, [&](const cores::Symbol& symbol) {
        return symbol.name == set.symbol && is_among_globals(symbol, end, image);
    });
    return found == image.symbols.end() ? nullptr : &*found;
}

ReplayNic::StepResult ReplayNic::act(const step::HandleEvent& handle, const Origin& /*origin*/) {
    cores::NicState& nic_state = nic_.nic_state();
    nic_state.now = handle.at;
    if (!firmware_->takes(handle.event.type)) return {};
    Flow& own = flow(handle.event.flow_tag);
    nic_state.core = handle.core;
    nic_state.flow = own.number;
    std::ranges::copy(handle.traffic, nic_state.traffic.begin());
    if (handle.flow_sent != 0) {
        // The NIC adds this event's own bytes.
        nic_.sent_by(own.number) =
            handle.flow_sent - (handle.event.type == EventType::tx ? handle.event.bytes : 0);
    }
    const auto [result, work] = nic_.handle(handle.event, own.context);
    const bool probe_left =
        handle.event.type == EventType::tx && (handle.event.flags & cores::tx_flag::probe_sent) != 0;
    own.result = {.rate = result.rate,
                  .wants_probe = result.wants_probe || (own.result.wants_probe && !probe_left),
                  .has_window = result.has_window || own.result.has_window,
                  .window = result.has_window ? result.window : own.result.window};
    if (handle.event.type == EventType::sack) own.received = handle.event.bytes;
    return {result, work};
}

ReplayNic::StepResult ReplayNic::act(const step::WriteParameter& write, const Origin& origin) {
    Value value = parse_option_value(write.value, origin);
    value.key = write.name;
    const std::uint32_t id = need_parameter(algorithm_, value, "this firmware");
    return {.refused = !nic_.take(cores::ParameterWrite{
                setup_.slot, id, parameter_word(algorithm_.parameters[id], value, printable(write.name))})};
}

ReplayNic::StepResult ReplayNic::act(const cores::MailboxCall& call, const Origin& /*origin*/) {
    const std::optional<cores::ByteString> response = nic_.take(call);
    return {.refused = !response, .response = response.value_or(cores::ByteString{})};
}

ReplayNic::StepResult ReplayNic::act(const cores::ServiceCall& call, const Origin& /*origin*/) {
    return {.refused = !nic_.take(call)};
}

ReplayNic::StepResult ReplayNic::act(const step::SetContext& set, const Origin& /*origin*/) {
    Flow& own = flow(set.flow);
    const std::span past_end = nic_.select_flow(own.number);
    std::vector<std::uint32_t> words = set.words;
    words.resize(own.context.size() + past_end.size());
    std::copy_n(words.begin(), own.context.size(), own.context.begin());
    std::ranges::copy(std::span{words}.last(past_end.size()), past_end.begin());
    if (cores::Instance* checked = nic_.checked_build())
        std::ranges::copy(past_end, checked->select_flow(own.number).begin());
    return {};
}

ReplayNic::StepResult ReplayNic::act(const step::SetGlobal& set, const Origin& origin) {
    const cores::Symbol* symbol = find_global(set);
    if (symbol == nullptr) {
        throw InputError(
            origin,
            fmt::format("this firmware has no global {} that holds these bytes", in_quotes(set.symbol)),
            "remove the line");
    }
    std::ranges::copy(set.bytes, &nic_.memory().view<std::uint8_t>(symbol->address + set.offset));
    cores::Instance* checked = nic_.checked_build();
    if (const cores::Symbol* same =
            checked != nullptr ? same_global(*symbol, checked->firmware().image()) : nullptr)
        std::ranges::copy(set.bytes, &checked->memory().view<std::uint8_t>(same->address + set.offset));
    return {};
}

ReplayNic::StepResult ReplayNic::act(const step::Restart& /*restart*/, const Origin& /*origin*/) {
    nic_.restart(firmware_);
    for (auto& entry : flows_) entry.second.context = {};
    return {};
}

/// A flow is starved if it stays far below what a new flow gets. The new flow sets the standard, because the
/// parameters may hold every flow to a low rate.
ReplayNic::StepResult ReplayNic::act(const step::RunAlone& alone, const Origin& /*origin*/) {
    constexpr cores::RateUnits far_below = 16;
    // Most flows recover within the short span, which spares them the long one. That sends 400 MB, and lasts
    // two seconds or more at a rate below the healthy one.
    constexpr std::array spans{200, 50'000};
    std::uint32_t fresh = alone.flow;
    const cores::CcResult& result = flow(alone.flow).result;
    if (firmware_->image().has(PCCLAB_NEEDS_UET)) {
        const bool recovers = recovers_on_sacks(alone.flow);
        return {.result = result, .starved = !recovers};
    }
    while (flows_.contains(fresh)) ++fresh;
    for (const int events : spans) {
        const Recovery recovery = run_alone(alone.flow, events);
        if (result.has_window && result.window == 0) break;
        if (recovery == Recovery::done || (recovery == Recovery::under_way && events == spans.back()))
            return {result};
        run_alone(fresh, events);
        if (result.rate != 0 && result.rate * far_below >= flow(fresh).result.rate) return {result};
    }
    return {.result = result, .starved = true};
}

/// A flow of the UET transport lives on its SACKs, which come only while it sends. It is given those of an
/// idle path, and must be left with a rate and a window that let it go on.
bool ReplayNic::recovers_on_sacks(std::uint32_t tag) {
    constexpr int sacks = 200;
    constexpr Time round_trip = 5us;
    const Flow& own = flow(tag);
    const auto can_send = [&] {
        return own.result.rate != 0 && (!own.result.has_window || own.result.window != 0);
    };
    // The first SACK is for what was in flight.
    for (int left = sacks; left == sacks || (left > 0 && can_send()); --left) {
        const Time now = nic_.nic_state().now + round_trip;
        act(step::HandleEvent{now,
                              {.type = EventType::sack,
                               .flags = cores::feedback_flag::timed,
                               .flow_tag = tag,
                               .timestamp = setup_.timestamp_at(now),
                               .first_timestamp = setup_.timestamp_at(now - round_trip),
                               .bytes = own.received + usual_uet_packet,
                               .uet = {.packet_bytes = usual_uet_packet,
                                       .entropy_bits = usual_entropy_bits,
                                       .paths_wanted = 1}}},
            {});
    }
    return can_send();
}

ReplayNic::Recovery ReplayNic::run_alone(std::uint32_t tag, int most_events) {
    constexpr cores::RateUnits healthy = cores::line_rate_units / 256;
    constexpr int enough_rises = 32;
    constexpr Time round_trip = 5us;
    const fabric::NicSettings usual;
    const auto packets = static_cast<std::uint32_t>(usual.burst.count() / usual.mtu.count());
    const Bytes burst = usual.burst + usual.header * packets;

    cores::CcResult& result = flow(tag).result;
    Time now = nic_.nic_state().now;
    Time burst_start = now;
    Time reply_due = never;
    std::uint32_t psn = 0;
    const auto raise = [&](cores::Event event) {
        event.flow_tag = tag;
        event.timestamp = setup_.timestamp_at(now);
        event.psn = event.first_psn = psn;
        if (event.type != EventType::rtt) event.first_timestamp = event.timestamp;
        act(step::HandleEvent{now, event}, {});
    };

    // What is in flight is still acknowledged, even at a rate of 0.
    raise({.type = EventType::ack});
    cores::RateUnits highest = 0;
    int rises = 0;
    int last_rise = 0;
    for (int events = 0; events < most_events && rises < enough_rises && now < 24h * 50; ++events) {
        const Time next_burst = result.rate == 0
                                    ? never
                                    : burst_start + std::min<Time>(setup_.ports[0].time_for(burst), 10us) *
                                                        cores::line_rate_units / result.rate;
        if (reply_due != never && reply_due <= next_burst) {
            now = std::max(now, reply_due);
            const cores::Timestamp halfway = setup_.timestamp_at(reply_due - round_trip / 2);
            const auto sent = static_cast<std::uint32_t>((burst * (psn / packets)).count());
            raise(setup_.probe == fabric::ProbeKind::telemetry
                      ? cores::event_of(cores::Telemetry{0, true, sent, halfway}.answer(0))
                      : cores::Event{.type = EventType::rtt,
                                     .first_timestamp = setup_.timestamp_at(reply_due - round_trip),
                                     .responder_timestamp = halfway,
                                     .reply_timestamp = halfway});
            reply_due = never;
        } else if (next_burst == never) {
            return Recovery::stuck;
        } else {
            burst_start = now = std::max(now, next_burst);
            const bool probes = result.wants_probe && reply_due == never;
            if (probes) reply_due = now + round_trip;
            psn += packets;
            raise(
                {.flags = static_cast<std::uint8_t>(cores::tx_flag::requestor | cores::tx_flag::ack_expected |
                                                    (probes ? cores::tx_flag::probe_sent : 0)),
                 .count = packets,
                 .bytes = static_cast<std::uint32_t>(burst.count())});
            raise({.type = EventType::ack});
        }
        if (result.rate >= healthy) return Recovery::done;
        if (result.rate <= highest) continue;
        highest = result.rate;
        last_rise = events;
        ++rises;
    }
    if (rises == enough_rises) return Recovery::done;
    return last_rise > most_events / 4 ? Recovery::under_way : Recovery::stuck;
}

std::string result_text(const std::optional<cores::CcResult>& result, Rate port) {
    if (!result) return "nothing, since it does not take this type of event";
    const Rate rate{std::llround(static_cast<double>(port.bps()) * result->rate / cores::line_rate_units)};
    return fmt::format("rate {} ({}){}", result->rate, rounded_text(rate), cores::extras_text(*result));
}

}  // namespace pcclab
