#include "server/server.hpp"

#include <fmt/core.h>

#include "runtime/fault.hpp"
#include "units/quantity_text.hpp"

namespace pcclab::fabric {

Server::Server(std::uint32_t index, const Routes& routes, const NicSettings& settings,
               const FirmwareSource& firmware, std::uint64_t seed, RunStatus& run_status)
    : Device("server" + std::to_string(index), routes.wiring(), routes.wiring().first_port_of_server(index),
             routes.wiring().first_port_of_server(index + 1), Random{seed, RandomStream::servers, index}),
      nic_events_(std::max<std::size_t>(1, ports_.size())),
      routes_(&routes),
      run_status_(run_status),
      nvswitch_(routes.wiring().topology().nvlink, routes.wiring().topology().gpus_per_server) {
    const Wiring& wiring = routes.wiring();
    while (nic_of_port_.size() < ports_.size()) {
        const Endpoint first = first_port() + static_cast<Endpoint>(nic_of_port_.size());
        const std::vector<Rate> rates = wiring.nic_rates(first);
        const std::span<Port> wires = std::span{ports_}.subspan(nic_of_port_.size(), wiring.nic_ports(first));
        nic_of_port_.insert(nic_of_port_.end(), wires.size(), static_cast<std::uint32_t>(nics_.size()));
        nics_.push_back(make_tracked<Nic>(*this, settings, firmware(wiring.node_of(first), rates), routes_,
                                          first, wires, seed, completions_));
    }
}

Time Server::run(Arrivals& arrivals, Window window) {
    const auto name_of = [&](Endpoint endpoint) {
        const Wiring& wiring = routes_->wiring();
        return wiring.topology().name_of(wiring.node_of(endpoint));
    };
    try {
        if (!is_failed_) run_events(arrivals, window);
    } catch (const cores::FirmwareFault& fault) {
        fail(ServerFailure::Kind::firmware,
             fmt::format("{}\n  on {} at {}", fault.what(), name_of(nics_[busy_nic_]->first_endpoint()),
                         rounded_text(now_)));
    } catch (const RetriesExhausted& exhausted) {
        fail(ServerFailure::Kind::retries, describe_exhausted_qp(routes_->wiring(), exhausted.qp.ends, now_));
    }
    for (const TimedPacket& arrival : arrivals.remaining())
        unhandled_bytes_ += arrival.packet.size_in_ledger();
    constexpr std::uint8_t windows_between_tidying = 32;
    if (++windows_run_ % windows_between_tidying == 0) tidy();
    return next_event();
}

void Server::tidy() {
    for (const auto& nic : nics_) nic->tidy();
    if (application_ != nullptr) application_->tidy();
}

void Server::fail(ServerFailure::Kind kind, std::string message) {
    failure_ = {kind, now_, std::move(message)};
    is_failed_ = true;
    run_status_.has_failed = true;
}

[[gnu::flatten]] void Server::run_events(Arrivals& arrivals, Window window) {
    nic_events_.begin(window.start);
    // At the same instant, arrivals come first, then the NICs in order, and then the application.
    while (!arrivals.empty()) {
        const Time time = arrivals.front().arrival(window.start);
        run_events_before(time);
        const TimedPacket& arrival = arrivals.pop();
        if (!arrival.packet.is_link_frame() && is_lost(arrival.port())) [[unlikely]] {
            drop(arrival.packet);
            continue;
        }
        if (has_external_ports_ && divert_to_external_port(arrival.port(), time, arrival.packet))
            [[unlikely]] {
            continue;
        }
        now_ = time;
        busy_nic_ = nic_of_port_[arrival.port()];
        nics_[busy_nic_]->receive(now_, first_port() + arrival.port(), arrival.packet);
        after_nic_event(busy_nic_);
    }
    run_events_before(window.end);
}

[[gnu::noinline]] bool Server::divert_to_external_port(std::uint32_t port, Time time, const Packet& packet) {
    ExternalPort* const external_port = external_ports_[port].get();
    if (external_port == nullptr) return false;
    probe_bodies().discard(packet);
    external_port->arrivals.push_back({time, packet});
    external_port->received += packet.size_in_ledger();
    return true;
}

ExternalPort* Server::open_external_port(Endpoint endpoint) {
    has_external_ports_ = true;
    external_ports_.resize(ports_.size());
    std::unique_ptr<ExternalPort>& external_port = external_ports_[endpoint - first_port()];
    if (external_port) return nullptr;
    external_port = std::make_unique<ExternalPort>(ExternalPort{ports_[endpoint - first_port()]});
    return external_port.get();
}

void Server::run_events_before(Time time) {
    for (;;) {
        const Time wake = wakes_.next_time();
        if (nic_events_.has_one_before(wake < time ? wake + Time{1} : time)) {
            now_ = nic_events_.next_time();
            busy_nic_ = nic_events_.next_slot();
            nics_[busy_nic_]->step(now_);
            after_nic_event(busy_nic_);
        } else if (wake < time) {
            now_ = wake;
            application_->on_wake(wakes_.pop().second);
        } else {
            return;
        }
    }
}

/// The application is told of completions only once the NIC has returned, so that it may post to that NIC
/// again.
void Server::after_nic_event(std::uint32_t nic) {
    nic_events_.set(nic, nics_[nic]->next_event(now_));
    if (completions_.empty()) [[likely]] {
        return;
    }
    for (const Completion& completion : completions_) {
        if (application_ != nullptr) application_->on_completion(completion);
    }
    completions_.clear();
}

void Server::start(Application& application) {
    application_ = &application;
    if (!std::exchange(working_, true)) ++run_status_.working;
}

void Server::finish() {
    if (std::exchange(working_, false)) --run_status_.working;
}

Server::QpHandle Server::open_qp(const QpSpec& spec) {
    const std::uint32_t nic = nic_of_port_[spec.ends.source - first_port()];
    return {nic, nics_[nic]->requester().open(spec)};
}

void Server::post(QpHandle qp, Bytes size) {
    nics_[qp.nic]->requester().post(now_, qp.index, size);
    nic_events_.set(qp.nic, nics_[qp.nic]->next_event(now_));
}

void Server::wake_at(Time time, std::uint64_t token) {
    time = std::max(time, now_);
    wakes_.add(time, {wakes_asked_++, token});
    last_wake_ = std::max(last_wake_, time);
}

void Server::reschedule(Time now) {
    for (std::uint32_t nic = 0; nic < nics_.size(); ++nic) nic_events_.set(nic, nics_[nic]->next_event(now));
}

Time Server::active_until() const {
    Time latest = last_wake_;
    for (const auto& nic : nics_) {
        latest = std::max({latest, nic->responder().last_delivery(), nic->requester().last_timeout()});
        for (QpIndex index = 0; index < nic->requester().qps(); ++index) {
            if (const Time deadline = nic->requester().status(index).deadline; deadline != never) {
                latest = std::max(latest, deadline);
            }
        }
    }
    return latest;
}

void Server::list_state(State& state) {
    assert(!is_failed_ && "a run that has failed has no future");
    Device::list_state(state);
    for (const auto& nic : nics_) nic->list_state(state);
    state(nic_events_, wakes_, now_, busy_nic_, wakes_asked_, last_wake_, nvswitch_);
    if (!state.value(working_)) finish();
}

}  // namespace pcclab::fabric
