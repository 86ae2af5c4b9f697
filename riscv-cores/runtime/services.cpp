#include "runtime/services.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/guest_text.hpp"
#include "support/text.hpp"

namespace pcclab::cores {
namespace {

constexpr std::uint64_t status_ok = 0;
constexpr std::uint64_t status_fail = 1;

/// Slots and algorithm indexes have the same range.
bool is_valid_index(std::uint64_t index) {
    return index < PCCLAB_USER_SLOTS || index == PCCLAB_INTERNAL_SLOT;
}

/// Replaces `description`, but keeps its default name if the firmware gives none.
std::optional<std::uint64_t> describe(Description& description, Memory memory, Address text,
                                      std::uint64_t size) {
    const auto chars = read_text(memory, text, size);
    if (!chars) return std::nullopt;
    Description given = Description::parse(*chars);
    if (given.name.empty()) given.name = description.name;
    description = given;
    return status_ok;
}

}  // namespace

std::optional<std::uint64_t> RuntimeServices::serve(Arguments registers, Memory memory, CallCost so_far) {
    switch (registers[7]) {
    case PCCLAB_CALL_DECLARE_ALGO:
        return declare_algorithm(registers, memory);
    case PCCLAB_CALL_DECLARE_PARAM:
        return declare_parameter(registers, memory);
    case PCCLAB_CALL_DECLARE_COUNTER:
        return declare_counter(registers, memory);
    case PCCLAB_CALL_INIT_SLOT:
        return init_slot(registers, memory);
    case PCCLAB_CALL_PRINTF:
    case PCCLAB_CALL_TRACE:
        return print(registers, memory);
    case PCCLAB_CALL_TIMER:
        return (nic_state.now + nic_state.clock_offset) / 1us;
    case PCCLAB_CALL_CYCLES:
        return reading(nic_state.cycles + so_far.cycles);
    case PCCLAB_CALL_INSTRUCTIONS:
        return reading(nic_state.instructions + so_far.instructions);
    case PCCLAB_CALL_THREAD_RANK:
        return nic_state.core;
    case PCCLAB_CALL_PORT_COUNTER:
        return port_counter(registers);
    case PCCLAB_CALL_COUNTER_TYPE:
        return set_counter_type(registers);
    case PCCLAB_CALL_HISTOGRAM_DECLARE:
        return declare_histogram(registers, memory);
    case PCCLAB_CALL_HISTOGRAM_CONTROL:
    case PCCLAB_CALL_HISTOGRAM_UPDATE:
        return use_histogram(registers);
    case PCCLAB_CALL_WARN:
        return warn(registers, memory);
    case PCCLAB_CALL_COUNTER_SETS:
        return declare_counter_sets(registers);
    case PCCLAB_CALL_SERVICE_HANDLER:
        if (catalog_ == nullptr) return status_fail;
        service_handler = registers[0];
        return status_ok;
    case PCCLAB_CALL_SENT_BYTES:
        return nic_state.flow_sent;
    case PCCLAB_CALL_UNDEFINED:
        return report_undefined(registers, memory);
    default:
        return std::nullopt;
    }
}

void RuntimeServices::on_watch_hits(std::span<const WatchHit> seen) {
    constexpr std::size_t most_hits = 1 << 17;
    constexpr Address data = PCCLAB_RAM_BASE + PCCLAB_STACK_BYTES;
    for (const WatchHit& hit : seen) {
        if (hit.kind == WatchKind::load && hit.address - frame_ >= sizeof pcclab_frame::event) continue;
        if (hit.kind == WatchKind::store && (hit.address < data || hit.address >= frame_)) continue;
        if (watch_hits.size() == most_hits) return;
        watch_hits.push_back(hit);
        needs_review |= !is_counter_update(hit);
    }
}

Algorithm* RuntimeServices::declared(std::uint64_t index) {
    if (catalog_ == nullptr || !is_valid_index(index)) return nullptr;
    const auto found = catalog_->algorithms.find(static_cast<std::uint32_t>(index));
    return found == catalog_->algorithms.end() ? nullptr : &found->second;
}

RuntimeServices::Result RuntimeServices::declare_algorithm(Arguments a, Memory memory) {
    const std::uint64_t index = a[0];
    const Address metadata = a[1];
    if (catalog_ == nullptr || !is_valid_index(index) || metadata == 0 || a[2] > PCCLAB_MAX_PARAMS ||
        a[3] > PCCLAB_MAX_COUNTERS) {
        return status_fail;
    }
    Algorithm algorithm{.description = {.name = fmt::format("algorithm{}", index)}};
    std::uint32_t text_size = 0;
    Address text = 0;
    if (!memory.load(metadata, algorithm.id) || !memory.load(metadata + 4, algorithm.major_version) ||
        !memory.load(metadata + 8, algorithm.minor_version) || !memory.load(metadata + 12, text_size) ||
        !memory.load(metadata + 16, text)) {
        return std::nullopt;
    }
    for (std::uint64_t id = 0; id < a[2]; ++id) {
        algorithm.parameters.push_back({.description = {.name = fmt::format("param{}", id)}});
    }
    for (std::uint64_t id = 0; id < a[3]; ++id) {
        algorithm.counters.push_back({.name = fmt::format("counter{}", id)});
    }
    Algorithm& stored = catalog_->algorithms[static_cast<std::uint32_t>(index)] = std::move(algorithm);
    return describe(stored.description, memory, text, text_size);
}

RuntimeServices::Result RuntimeServices::declare_parameter(Arguments a, Memory memory) {
    Algorithm* algorithm = declared(a[0]);
    if (algorithm == nullptr || a[1] >= algorithm->parameters.size()) return status_fail;
    Parameter& parameter = algorithm->parameters[a[1]];
    parameter.initial = static_cast<std::uint32_t>(a[2]);
    parameter.max = static_cast<std::uint32_t>(a[3]);
    parameter.min = static_cast<std::uint32_t>(a[4]);
    parameter.writable = static_cast<std::uint32_t>(a[5]) == 1;
    return describe(parameter.description, memory, a[6], a[5] >> 32);
}

RuntimeServices::Result RuntimeServices::declare_counter(Arguments a, Memory memory) {
    Algorithm* algorithm = declared(a[0]);
    if (algorithm == nullptr || a[1] >= algorithm->counters.size()) return status_fail;
    const auto id = static_cast<std::uint32_t>(a[1]);
    const auto max = static_cast<std::uint32_t>(a[4]);
    algorithm->counter_maxima.erase(id);
    if (max != 0 && max != UINT32_MAX) algorithm->counter_maxima[id] = max;
    return describe(algorithm->counters[id], memory, a[3], a[2]);
}

RuntimeServices::Result RuntimeServices::init_slot(Arguments a, Memory memory) {
    const Algorithm* algorithm = declared(a[2]);
    if (algorithm == nullptr || a[0] >= PCCLAB_PORTS || !is_valid_index(a[1])) return status_fail;
    const auto number = static_cast<std::uint32_t>(a[1]);
    catalog_->slots[number] = static_cast<std::uint32_t>(a[2]);
    if (a[3] != 0 && stack != nullptr) catalog_->enabled_slots.try_emplace(number, stack->backtrace());

    pcclab_slot& slot = memory.view<pcclab_device>(image_->header.device).slots[a[0]][slot_position(number)];
    slot = {.algo_index = static_cast<std::uint8_t>(a[2]),
            .enabled = static_cast<std::uint8_t>(a[3] != 0),
            .param_count = static_cast<std::uint8_t>(algorithm->parameters.size()),
            .counter_count = static_cast<std::uint8_t>(algorithm->counters.size())};
    for (std::size_t id = 0; id < algorithm->parameters.size(); ++id) {
        slot.params[id] = algorithm->parameters[id].initial;
    }
    return status_ok;
}

RuntimeServices::Result RuntimeServices::print(Arguments a, Memory memory) {
    if (log.full()) {
        ++log.cut;
        return status_ok;
    }
    const auto text = a[7] == PCCLAB_CALL_PRINTF
                          ? format_text(memory, a[0], a[1])
                          : fmt::format("trace {}: {} {} {} {} {}\n", static_cast<std::int64_t>(a[0]), a[1],
                                        a[2], a[3], a[4], a[5]);
    if (!text) return std::nullopt;
    log.add(nic_state.now, *text);
    return status_ok;
}

RuntimeServices::Result RuntimeServices::port_counter(Arguments a) {
    constexpr std::uint64_t received = 1;
    constexpr std::uint64_t sent = 2;
    if (a[0] >= PCCLAB_PORTS || (a[1] != received && a[1] != sent)) return std::nullopt;
    has_read_traffic = true;
    const PortTraffic& traffic = nic_state.traffic[a[0]];
    return a[1] == sent ? traffic.sent.count() : traffic.received.count() / 256;
}

RuntimeServices::Result RuntimeServices::set_counter_type(Arguments a) {
    Algorithm* algorithm = declared(a[0]);
    if (algorithm == nullptr || a[1] >= algorithm->counters.size() ||
        a[2] > static_cast<std::uint64_t>(CounterType::max))
        return status_fail;
    const auto id = static_cast<std::uint32_t>(a[1]);
    algorithm->counter_types[id] = static_cast<CounterType>(a[2]);
    if (a[2] == 0) algorithm->counter_types.erase(id);
    return status_ok;
}

RuntimeServices::Result RuntimeServices::declare_histogram(Arguments a, Memory memory) {
    constexpr std::size_t most_histograms = 15 * PCCLAB_PORTS;
    if (catalog_ == nullptr || histograms.size() == most_histograms) return 0;
    std::optional<Histogram> histogram = Histogram::declare(a, memory);
    const Symbol* array = histogram ? image_->symbol_at(a[1]) : nullptr;
    const bool lacks_edges =
        !histogram || (array != nullptr && !array->holds(a[1] + a[2] * sizeof(std::uint32_t)));
    if (auto continued = lacks_edges ? Histogram::declare_from_first_bin(a, memory) : std::nullopt) {
        histogram = std::move(continued);
        if (is_new({})) {
            add_bad_call({},
                         "doca_pcc_dev_histogram_init() is given too few rising edges, so the bins follow "
                         "from the first; a NIC reads one more edge than there are bins, in every mode");
        }
    }
    if (!histogram) return 0;
    histograms.push_back(std::move(*histogram));
    return histograms.size();
}

RuntimeServices::Result RuntimeServices::use_histogram(Arguments a) {
    if (a[0] - 1 >= histograms.size()) return std::nullopt;
    Histogram& histogram = histograms[a[0] - 1];
    if (a[7] == PCCLAB_CALL_HISTOGRAM_UPDATE) {
        histogram.add(static_cast<std::uint32_t>(a[1]));
    } else if (a[1] == PCCLAB_HISTOGRAM_DESCRIBE) {
        return histogram.description_address;
    } else if (a[1] == PCCLAB_HISTOGRAM_CLEAR) {
        std::ranges::fill(histogram.counts, 0);
    } else {
        histogram.enabled = a[1] == PCCLAB_HISTOGRAM_ENABLE;
    }
    return status_ok;
}

RuntimeServices::Result RuntimeServices::declare_counter_sets(Arguments a) {
    const auto sharing = static_cast<std::uint32_t>(a[0]);
    if (catalog_ == nullptr || sharing == 0) return std::nullopt;
    catalog_->threads_per_counter_set = sharing;
    return (std::uint64_t{threads} + sharing - 1) / sharing;
}

RuntimeServices::Result RuntimeServices::warn(Arguments a, Memory memory) {
    if (!is_new({a[0], a[1]})) return status_ok;
    const auto name = read_text(memory, a[0]);
    const auto reason = read_text(memory, a[1]);
    if (!name || !reason) return std::nullopt;
    add_bad_call({a[0], a[1]}, printable(*name + "() " + *reason));
    return status_ok;
}

RuntimeServices::Result RuntimeServices::report_undefined(Arguments a, Memory memory) {
    const std::optional<UndefinedOperation> operation = UndefinedOperation::read(a, memory);
    if (!operation) return std::nullopt;
    const std::pair key{a[1], static_cast<Address>(operation->kind())};
    if (!is_new(key)) return status_ok;
    add_bad_call(key, operation->text(memory));
    bad_calls.back().undefined = operation->kind();
    return status_ok;
}

bool RuntimeServices::is_new(const std::pair<Address, Address>& key) const {
    constexpr std::size_t most_bad_calls = 32;
    return bad_calls.size() < most_bad_calls &&
           std::ranges::find(bad_calls, key, &BadCall::key) == bad_calls.end();
}

void RuntimeServices::add_bad_call(const std::pair<Address, Address>& key, std::string text) {
    bad_calls.push_back({key, std::move(text), stack != nullptr ? stack->backtrace() : Backtrace{}});
    needs_review = true;
}

}  // namespace pcclab::cores
