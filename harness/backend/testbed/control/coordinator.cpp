#include "backend/testbed/control/coordinator.hpp"

#include <fmt/core.h>

#include <random>

#include "backend/common/outcomes.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {

using fabric::Ending;

void Coordinator::start() {
    crew_.assemble();
    testbed_.launch = crew_.launch();
    find_ports();
    exchange_addresses();
    set_clocks();
}

void Coordinator::find_ports() {
    std::map<std::string, std::uint32_t> ranks_of_host;
    std::map<std::string, std::uint32_t> seated;
    for (HostId rank = 0; rank < crew_.size(); ++rank) ++ranks_of_host[crew_.host(rank)];
    for (HostId rank = 0; rank < crew_.size(); ++rank) {
        crew_.tell(rank, talk::LocalRank{seated[crew_.host(rank)]++, ranks_of_host[crew_.host(rank)]});
    }

    const std::vector<talk::PortFound> found = crew_.gather<talk::PortFound>("open a device");
    std::random_device noise;
    QpTerms terms{
        std::clamp(Bytes{std::int64_t{1} << std::ilogb(scenario_.fabric.nic.mtu.count())}, 256_B, 4_KiB),
        std::uint64_t{noise()} << 32 | noise()};
    struct SharedPort {
        HostId keeper;
        std::uint32_t senders = 0;
    };
    std::map<std::tuple<std::string, std::string, std::uint32_t>, SharedPort> ports;
    const auto port_of = [&](HostId rank) -> SharedPort& {
        const RankPlace& place = found[rank].place;
        return ports.try_emplace({place.host, place.device, place.port}, SharedPort{rank}).first->second;
    };
    for (HostId rank = 0; rank < crew_.size(); ++rank) {
        terms.mtu = std::min(terms.mtu, found[rank].place.mtu);
        port_of(rank).senders += std::uint32_t{found[rank].sends};
    }
    for (HostId rank = 0; rank < crew_.size(); ++rank) {
        RankPlace& place = testbed_.ranks.emplace_back(TestbedRank{found[rank].place}).place;
        // rdma_cm takes the route's.
        if (scenario_.testbed->control != RateControl::native) place.mtu = terms.mtu;
        crew_.tell(rank, talk::RankConfig{terms, port_of(rank).keeper == rank, port_of(rank).senders});
    }
}

void Coordinator::exchange_addresses() {
    std::vector<talk::Addresses> offered = crew_.gather<talk::Addresses>("make its QPs");
    for (HostId rank = 0; rank < crew_.size(); ++rank) {
        talk::Addresses own;
        for (HostId peer = 0; peer < crew_.size(); ++peer) {
            if (auto entry = offered[peer].peers.extract(rank)) own.peers[peer] = std::move(entry.mapped());
        }
        crew_.tell(rank, std::move(own));
    }
    crew_.gather<talk::Connected>("connect its QPs");
}

/// A rank read its clock between the question and the answer, so each exchange bounds its offset on both
/// sides.
void Coordinator::set_clocks() {
    using Span = SteadyClock::duration;
    constexpr int exchanges = 8;
    std::vector<Span> offsets;
    Span round{};
    for (HostId rank = 0; rank < crew_.size(); ++rank) {
        Span least = Span::min();
        Span most = Span::max();
        const SteadyClock::time_point first = SteadyClock::now();
        for (int exchange = 0; exchange < exchanges; ++exchange) {
            const Span asked = SteadyClock::now().time_since_epoch();
            crew_.tell(rank, talk::ClockReading{});
            const std::chrono::nanoseconds reading{
                crew_.gather<talk::ClockReading>("tell the time", {rank})[0].nanoseconds};
            least = std::max(least, reading - SteadyClock::now().time_since_epoch());
            most = std::min(most, reading - asked);
        }
        round += (SteadyClock::now() - first) / exchanges;
        const bool is_our_clock = crew_.host(rank) == machine_name() && least <= Span{} && most >= Span{};
        offsets.push_back(is_our_clock ? Span{} : least + (most - least) / 2);
        testbed_.ranks[rank].clock_error = is_our_clock ? Span{} : std::chrono::abs(most - least) / 2;
    }
    // Time enough for every rank to hear of it.
    clock_ = {deadline_in(20ms) + 4 * round, scenario_.origin()};
    for (HostId rank = 0; rank < crew_.size(); ++rank) {
        crew_.tell(rank,
                   talk::StartTime{
                       std::chrono::nanoseconds{clock_.start.time_since_epoch() + offsets[rank]}.count()});
    }
}

RunRecord Coordinator::run(const std::function<bool(Time, double)>& progress, const SeriesWatcher& watcher) {
    collation_.emplace(scenario_, std::move(testbed_));
    last_heard_.assign(crew_.size(), clock_.start);
    last_move_ = clock_.start;
    has_reported_.resize(crew_.size());
    watch(progress, watcher);
    const Time end = std::min(clock_.now(), scenario_.duration);
    const Ending planned{collation_->has_finished() ? Ending::Kind::finished : Ending::Kind::duration};
    collect_reports();
    Ending ending = ending_.value_or(planned);
    ending.time = ending.kind == Ending::Kind::finished ? never : (ending_ ? end : scenario_.duration);
    return collation_->finish(std::move(ending));
}

void Coordinator::watch(const std::function<bool(Time, double)>& progress, const SeriesWatcher& watcher) {
    const ShareDone share_done{scenario_};
    for (SteadyClock::time_point next_look = clock_.start; !ending_ && !collation_->is_over();) {
        if (std::optional<RankConnections::Heard> heard = crew_.next(next_look)) {
            take(std::move(*heard));
            if (SteadyClock::now() < next_look + steady_span(talk::report_period)) continue;
        } else {
            // Only once all that has come is read, or our own delay would count as a rank's silence.
            look_for_silence();
        }
        next_look = deadline_in(100ms);
        const Time now = std::max(clock_.now(), clock_.origin);
        if (interrupted() || (progress && !progress(now, share_done(now, collation_->delivered()))))
            end_for(Ending::Kind::interrupted, "");
        // The latest interval is still to be reported.
        if (watcher) watcher([&] { return collation_->series(now - talk::report_period); });
    }
}

void Coordinator::look_for_silence() {
    const SteadyClock::time_point now = SteadyClock::now();
    for (HostId rank = 0; rank < crew_.size(); ++rank) {
        if (crew_.is_lost(rank) || has_reported_[rank] || now - last_heard_[rank] < steady_span(timeout_))
            continue;
        crew_.give_up_on(rank);
        end_for(Ending::Kind::stalled,
                fmt::format("{} has been silent for {}", crew_.name(rank), rounded_text(timeout_)));
    }
    // A silent rank stops the others too, and is the better explanation, so it gets the time to show.
    if (const Time limit = std::max(timeout_, scenario_.stall_after);
        now - last_move_ > steady_span(limit + 2 * talk::report_period)) {
        end_for(Ending::Kind::stalled, fmt::format("nothing was delivered for {}", rounded_text(limit)));
    }
}

void Coordinator::collect_reports() {
    crew_.tell_all(talk::Stop{});
    const auto is_awaited = [&] {
        for (HostId rank = 0; rank < crew_.size(); ++rank) {
            if (!crew_.is_lost(rank) && !has_reported_[rank]) return true;
        }
        return false;
    };
    while (is_awaited()) {
        last_move_ = SteadyClock::now();
        if (std::optional<RankConnections::Heard> heard = crew_.next(deadline_in(100ms))) {
            take(std::move(*heard));
        } else {
            look_for_silence();
        }
    }
}

void Coordinator::take(RankConnections::Heard heard) {
    const HostId rank = heard.rank;
    last_heard_[rank] = SteadyClock::now();
    if (!heard.message) {
        if (!has_reported_[rank]) end_for(Ending::Kind::stalled, crew_.name(rank) + ' ' + heard.loss);
    } else if (const auto* progress = std::get_if<talk::Progress>(&*heard.message)) {
        collation_->add(rank, *progress);
        if (progress->is_moving) last_move_ = last_heard_[rank];
    } else if (auto* report = std::get_if<talk::FinalReport>(&*heard.message)) {
        collation_->add(rank, std::move(*report));
        has_reported_[rank] = true;
    } else if (const auto* trouble = std::get_if<talk::ErrorMessage>(&*heard.message)) {
        const std::string peer = trouble->peer && *trouble->peer < crew_.size()
                                     ? ", on its QP to " + crew_.name(*trouble->peer)
                                     : "";
        end_for(trouble->kind, fmt::format("{}{}: {}", crew_.name(rank), peer, printable(trouble->message)));
    }
}

void Coordinator::end_for(Ending::Kind kind, const std::string& message) {
    constexpr std::size_t longest_story = 1000;
    // A launcher that sees a rank die interrupts the others, and that may be heard first.
    if (!ending_ || (ending_->kind == Ending::Kind::interrupted && kind != Ending::Kind::interrupted)) {
        ending_ = Ending{kind, {}, message};
    } else if (kind == Ending::Kind::stalled && ending_->message.size() < longest_story) {
        ending_->message += "\n  " + message;
    }
}

}  // namespace pcclab
