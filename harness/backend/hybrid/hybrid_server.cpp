#include "backend/hybrid/hybrid_server.hpp"

namespace pcclab {
namespace {

double weight_of(const Activity& activity) {
    return activity.use ? activity.budget.exposed_s(activity.use->least_s) : 0;
}

}  // namespace

void NoticeBoard::post(const Notice& notice) {
    const std::scoped_lock lock{mutex_};
    notices_.push_back(notice);
    earliest_ = std::min(earliest_, notice.time);
}

void NoticeBoard::take_all(std::vector<Notice>& taken) {
    taken.clear();
    std::swap(taken, notices_);
    earliest_ = never;
    const auto order = [](const Notice& notice) { return std::pair{notice.time, notice.ticket.server}; };
    if (!std::ranges::is_sorted(taken, {}, order)) std::ranges::stable_sort(taken, {}, order);
}

HybridServer::HybridServer(Deployment& deployment, std::uint32_t index, const ActivityTable& activities,
                           NoticeBoard& notices)
    : fabric_(deployment.fabric()),
      transport_(deployment.nodes()[index].transport),
      id_(transport_.add_waiter(*this)),
      index_(index),
      activities_(activities),
      notices_(notices) {
    transport_.set_hook(*this);
}

/// Slots are the only waiters that come during a run, so a checkpoint's get their numbers back.
void HybridServer::add_slot() {
    const auto index = static_cast<std::uint32_t>(slots_.size());
    slots_.emplace_back().messages =
        std::make_unique<CollectiveRun>(transport_, callback(messages_done, index));
}

void HybridServer::join(const Collective& collective, HostId host, Callback done) {
    if (free_slots_.empty()) {
        free_slots_.push_back(static_cast<std::uint32_t>(slots_.size()));
        add_slot();
    }
    const std::uint32_t index = free_slots_.back();
    free_slots_.pop_back();
    Activity& activity = *activities_[collective.job][collective.id];
    const std::uint32_t rank = collective.group->location_of(host).rank;
    const std::uint64_t run = activity.joins[rank]++;
    Slot& slot = slots_[index];
    slot.joined = {Notice::Kind::joined,
                   transport_.now(),
                   {index_, index, slot.joined.ticket.serial},
                   &activity,
                   run,
                   rank,
                   activity.is_on_packets(run)};
    slot.host = host;
    slot.done = done;
    slot.is_sending = slot.joined.on_packets;
    slot.earliest_leave = slot.is_sending ? Time{} : never;
    notices_.post(slot.joined);
    if (slot.is_sending) send_messages(index, collective);
}

std::span<const fabric::Endpoint> HybridServer::sources_of(const Slot& slot) const {
    const std::shared_ptr<const LinkUse>& use = slot.joined.activity->use;
    if (!use) return {};
    const fabric::Wiring& wiring = fabric_.wiring();
    return {std::ranges::lower_bound(use->sources, wiring.first_port_of_server(index_)),
            std::ranges::lower_bound(use->sources, wiring.first_port_of_server(index_ + 1))};
}

/// The contexts are as the communicator's last run on packets left them, and stand for what its last run
/// would have left. So the NICs' clocks are set to have lost the time between the ends of those two.
///
/// A NIC has one clock, which never goes back. So a communicator leaves it alone while one that matters more
/// is sending, and otherwise has it lose at least what that one needs.
void HybridServer::set_clocks(const Slot& slot) {
    const Activity& own = *slot.joined.activity;
    for (const fabric::Endpoint source : sources_of(slot)) {
        const auto holds_clock = [&](const Slot& other) {
            return other.is_sending && weight_of(*other.joined.activity) > weight_of(own) &&
                   std::ranges::binary_search(sources_of(other), source);
        };
        if (std::ranges::any_of(slots_, holds_clock)) continue;
        std::optional<Time> loss;
        for (const auto& [communicator, clock] : clocks_) {
            const auto found = clock.losses.find(source);
            if (found != clock.losses.end() &&
                (communicator == own.communicator || clock.weight > weight_of(own)))
                loss = std::max(loss, std::optional{found->second + (clock.end - clock.packets_end)});
        }
        if (loss) fabric_.nic_at(source).set_clock_loss(transport_.now(), *loss);
    }
}

void HybridServer::send_messages(std::uint32_t index, const Collective& collective) {
    Slot& slot = slots_[index];
    set_clocks(slot);
    slot.messages->send_messages(collective, slot.host);
}

void HybridServer::finish_messages(std::uint32_t index) {
    Slot& slot = slots_[index];
    const Time now = transport_.now();
    slot.is_sending = false;
    slot.last_transfer = slot.messages->last_transfer();
    CommunicatorClock& clock = clock_of(slot);
    clock.packets_end = clock.end = now;
    clock.weight = weight_of(*slot.joined.activity);
    clock.losses.clear();
    for (const fabric::Endpoint source : sources_of(slot))
        clock.losses[source] = fabric_.nic_at(source).clock_loss();

    Notice finished = slot.joined;
    finished.kind = Notice::Kind::finished;
    finished.time = now;
    finished.last_transfer = slot.last_transfer;
    notices_.post(finished);
    if (slot.earliest_leave <= now) return let_go(index);
    if (slot.earliest_leave != never) transport_.wake_at(slot.earliest_leave, callback(leave, index));
}

void HybridServer::let_go(std::uint32_t index) {
    Slot& slot = slots_[index];
    clock_of(slot).end = transport_.now();
    ++slot.joined.ticket.serial;
    free_slots_.push_back(index);
    last_transfer_ = slot.last_transfer;
    transport_.notify(slot.done);
}

void HybridServer::resume(std::uint32_t token) {
    const std::uint32_t index = token / causes;
    if (token % causes == start_messages) {
        send_messages(index, *slots_[index].rest);
    } else if (token % causes == messages_done) {
        finish_messages(index);
    } else {
        let_go(index);
    }
}

void HybridServer::on_flow_opened(Transport::Handle handle) {
    notices_.post({Notice::Kind::flow_opened, transport_.now(), {index_, handle}});
}

void HybridServer::on_flow_ended(Transport::Handle handle) {
    notices_.post({Notice::Kind::flow_ended, transport_.now(), {index_, handle}});
}

void HybridServer::wake_between_windows(Time time, Cause cause, std::uint32_t slot) {
    transport_.wake_at(time, callback(cause, slot));
    fabric_.refresh_server(index_);
}

void HybridServer::send(RankTicket ticket, Time now, std::shared_ptr<const Collective> rest, bool is_whole) {
    assert(is_current(ticket) && "a rank that waits cannot have left");
    Slot& slot = slots_[ticket.slot];
    slot.messages->forget_collective();
    slot.rest = std::move(rest);
    slot.is_sending = true;
    slot.earliest_leave = {};
    if (!is_whole) clock_of(slot).end = now;
    wake_between_windows(now, start_messages, ticket.slot);
}

void HybridServer::keep(RankTicket ticket) {
    if (is_current(ticket)) slots_[ticket.slot].earliest_leave = never;
}

void HybridServer::release(RankTicket ticket, Time time, HostPair last_transfer) {
    if (!is_current(ticket)) return;
    Slot& slot = slots_[ticket.slot];
    slot.earliest_leave = time;
    if (slot.is_sending) return;
    slot.last_transfer = last_transfer;
    wake_between_windows(time, leave, ticket.slot);
}

CollectiveRun* HybridServer::messages_of(RankTicket ticket) const {
    const Slot& slot = slots_[ticket.slot];
    return is_current(ticket) && slot.is_sending ? slot.messages.get() : nullptr;
}

/// A part of a collective differs from the whole only in its sizes.
void HybridServer::list_rest(State& state, Slot& slot) {
    if (!state.value(slot.rest != nullptr)) return;
    const Collective* const whole =
        state.value(slot.rest ? activities_[slot.rest->job][slot.rest->id]->collective : nullptr);
    State::require(whole != nullptr);
    Collective rest = slot.rest ? *slot.rest : *whole;
    state(rest.size, rest.splits);
    if (state.is_reading()) slot.rest = std::make_shared<const Collective>(std::move(rest));
    state.name(*slot.rest);
}

void HybridServer::list_state(State& state) {
    state.name(transport_);
    for (const std::size_t count = state.length(slots_.size()); slots_.size() < count;) add_slot();
    for (Slot& slot : slots_) {
        list_rest(state, slot);
        state(slot.joined, slot.host, slot.done, *slot.messages, slot.is_sending, slot.earliest_leave,
              slot.last_transfer);
        state.name(*slot.messages);
    }
    state(free_slots_, clocks_, last_transfer_);
}

}  // namespace pcclab
