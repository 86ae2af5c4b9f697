#include "observe/explain/rate_changes.hpp"

#include <bit>
#include <nlohmann/json.hpp>

#include "elf/source_map.hpp"
#include "isa/instruction.hpp"

namespace pcclab {
namespace {

/// Names the innermost line that is the algorithm's own, and not an arithmetic helper's.
Json source_of(const cores::SourceMap& map, cores::Address pc) {
    const std::vector<cores::SourcePlace> places = map.locate(pc);
    if (places.empty()) return nullptr;
    const auto own = std::ranges::find_if(places, [](const cores::SourcePlace& place) {
        return !place.is_runtime() && !place.file.starts_with("firmware/common/");
    });
    const cores::SourcePlace& place = own != places.end() ? *own : places.front();
    return {{"file", place.file}, {"line", place.line}, {"function", place.function}};
}

}  // namespace

void RateChanges::watch(cores::Instance& nic, std::uint32_t tag, cores::RateUnits rate,
                        std::optional<std::uint32_t> window) {
    logs_.try_emplace(tag, Log{rate, window});
    if (std::ranges::count(nics_, &nic) != 0) return;
    nics_.push_back(&nic);
    nic.attach(*this);
}

cores::Tracer* RateChanges::before(cores::Instance& nic, const cores::Event& event) {
    const auto found = logs_.find(event.flow_tag);
    open_ = found != logs_.end() && nic.nic_state().now < until_ ? &found->second : nullptr;
    steps_.clear();
    writers_ = {};
    last_written_ = 0;
    return open_ != nullptr ? this : nullptr;
}

void RateChanges::before(cores::Address pc, std::span<std::uint64_t, 32> registers, cores::Memory memory,
                         cores::CallCost /*so_far*/) {
    if (last_written_ != 0) steps_.back().result = registers[last_written_];
    std::uint16_t low = 0;
    std::uint32_t word = 0;
    const bool is_compressed = memory.load(pc, low) && (low & 3) != 3;
    const cores::Instruction instruction =
        is_compressed ? cores::decode_compressed(low) : cores::decode(memory.load(pc, word) ? word : 0);
    last_written_ = instruction.rd;
    if (instruction.rd == 0) return;
    steps_.push_back({pc, 0, {writers_[instruction.rs1], writers_[instruction.rs2]}});
    writers_[instruction.rd] = steps_.size();
}

/// Firmware may keep its rate with more fraction bits than it returns. So the search goes back from the first
/// result that is the new rate, through operands that have its leading bits and are not the old rate.
std::optional<cores::Address> RateChanges::origin_of(cores::RateUnits rate, cores::RateUnits old_rate) const {
    const auto begins_with = [](std::uint64_t value, std::uint64_t bits) {
        // A 32-bit result is sign-extended in its register.
        if (value >> 32 == UINT32_MAX) value &= UINT32_MAX;
        return value >= bits && bits != 0 && value >> (std::bit_width(value) - std::bit_width(bits)) == bits;
    };
    auto step = std::ranges::find(steps_, rate,
                                  [](const Step& one) { return static_cast<std::uint32_t>(one.result); });
    if (step == steps_.end()) return std::nullopt;
    for (;;) {
        const auto* const source = std::ranges::find_if(step->sources, [&](std::size_t number) {
            return number != 0 && begins_with(steps_[number - 1].result, rate) &&
                   !begins_with(steps_[number - 1].result, old_rate);
        });
        if (source == step->sources.end()) return step->pc;
        step = steps_.begin() + static_cast<std::ptrdiff_t>(*source - 1);
    }
}

void RateChanges::after(cores::Instance& nic, const cores::FinishedHandler& handler) {
    constexpr std::size_t most_kept = 1000;
    if (open_ == nullptr || handler.outcome.trap != cores::Trap::none) return;
    ++open_->calls;
    const cores::RateUnits rate = std::min(handler.result.rate, cores::line_rate_units);
    const auto note = [&](bool is_window, std::uint32_t from, std::uint32_t to, std::uint32_t returned) {
        ++open_->changes;
        if (open_->latest.size() == most_kept) open_->latest.pop_front();
        open_->latest.push_back({nic.nic_state().now, handler.event.type, is_window, from, to,
                                 nic.firmware().shared_image(), origin_of(returned, from)});
    };
    if (rate != open_->rate) note(false, std::exchange(open_->rate, rate), rate, handler.result.rate);
    if (const std::uint32_t window = handler.result.window;
        handler.result.has_window && window != open_->window)
        note(true, std::exchange(open_->window, window).value_or(0), window, window);
}

void RateChanges::describe(Json& flow, std::uint32_t tag, Rate line_rate, Time origin) const {
    const Log& log = logs_.at(tag);
    const auto gbps = [&](cores::RateUnits rate) { return line_rate.gbps() * rate / cores::line_rate_units; };
    std::map<const cores::Image*, cores::SourceMap> maps;
    std::map<std::pair<const cores::Image*, cores::Address>, Json> sources;
    Json changes = Json::array();
    for (const Change& change : log.latest) {
        const cores::Image* image = change.image.get();
        const auto [source, added] = sources.try_emplace({image, change.pc.value_or(0)});
        if (added && change.pc)
            source->second = source_of(maps.try_emplace(image, image->file).first->second, *change.pc);
        changes.push_back(
            {{"time_us", to_microseconds(change.time - origin)},
             {"event", name_of(change.event)},
             change.is_window ? Json{"from_bytes", change.from} : Json{"from_gbps", gbps(change.from)},
             change.is_window ? Json{"to_bytes", change.to} : Json{"to_gbps", gbps(change.to)},
             {"source", source->second}});
    }
    flow["rate_gbps"] = gbps(log.rate);
    if (log.window) flow["window_bytes"] = *log.window;
    flow["handler_calls"] = log.calls;
    flow["rate_changes"] = log.changes;
    flow["changes"] = std::move(changes);
}

}  // namespace pcclab
