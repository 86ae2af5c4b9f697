#include "backend/testbed/control/rank_process.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>

#include "backend/testbed/card/held_settings.hpp"
#include "backend/testbed/control/counter_sampler.hpp"
#include "backend/testbed/control/outline.hpp"
#include "backend/testbed/control/rank_jobs.hpp"
#include "runtime/fault.hpp"
#include "support/text.hpp"
#include "system/process.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

using EndingKind = fabric::Ending::Kind;

/// The coordinator has ended the run.
struct Dismissed : std::exception {
    explicit Dismissed(talk::Shutdown given) : farewell(std::move(given)) {}

    talk::Shutdown farewell;
};

class RankProcess {
public:
    RankProcess(const Scenario& scenario, HostId rank, FrameChannel& channel)
        : scenario_(scenario), choice_(*scenario.testbed), rank_(rank), channel_(channel) {}

    /// Throws Dismissed and ChannelLost.
    talk::Shutdown play() {
        tell(talk::Hello{rank_, machine_name(), outline_of(scenario_)});
        if (attempt([&] { set_up(); })) {
            if (!attempt([&] { run(); })) expect<talk::Stop>();
            conclude();
        }
        // The QPs stay until then, so that no peer sees them go.
        return expect<talk::Shutdown>();
    }

private:
    void tell(const talk::Message& message) {
        try {
            channel_.send(talk::encode(message), patience());
        } catch (const ChannelLost&) {
            // It may have said why before it went.
            while (hear({})) continue;
            throw;
        }
    }

    /// Longer than the coordinator waits for a rank, so that it is the one to say who is missing.
    Time patience() const { return 2 * choice_.timeout; }

    std::optional<talk::Message> hear(SteadyClock::time_point deadline) {
        const std::optional<std::string> frame = channel_.await(deadline);
        if (frame) last_heard_ = SteadyClock::now();
        if (!frame && SteadyClock::now() >= last_heard_ + steady_span(patience())) {
            throw ChannelLost{"has been silent for " + rounded_text(patience())};
        }
        if (!frame) return std::nullopt;
        talk::Message message = talk::decode(*frame);
        if (auto* farewell = std::get_if<talk::Shutdown>(&message)) throw Dismissed{std::move(*farewell)};
        return message;
    }

    template <class Wanted>
    Wanted expect() {
        while (true) {
            std::optional<talk::Message> message = hear(deadline_in(1s));
            if (!message) continue;
            if (auto* wanted = std::get_if<Wanted>(&*message)) return std::move(*wanted);
            if (std::holds_alternative<talk::ClockReading>(*message)) {
                tell(talk::ClockReading{
                    std::chrono::nanoseconds{SteadyClock::now().time_since_epoch()}.count()});
            }
        }
    }

    /// False, once the coordinator is told, if this rank cannot go on.
    bool attempt(const std::function<void()>& action) {
        try {
            action();
            return true;
        } catch (const InputError& error) {
            tell(talk::ErrorMessage{EndingKind::stalled, error.what()});
        } catch (const VerbsFailure& failure) {
            tell(talk::ErrorMessage{EndingKind::stalled, failure.what(), failure.peer});
        } catch (const cores::FirmwareFault& fault) {
            tell(talk::ErrorMessage{EndingKind::firmware_fault, fault.what()});
        } catch (const fs::filesystem_error& error) {
            tell(talk::ErrorMessage{EndingKind::stalled,
                                    fmt::format("{}: {}; check the path and its permissions",
                                                error.path1().string(), error.code().message())});
        } catch (const std::bad_alloc&) {
            tell(talk::ErrorMessage{EndingKind::stalled,
                                    "there is not enough memory; use fewer QPs, or leave out --verify"});
        }
        return false;
    }

    /// The devices of its line in the host list come before the scenario's.
    TestbedChoice own_choice() const {
        TestbedChoice own = choice_;
        std::uint32_t end = 0;
        const auto line = std::ranges::find_if(
            own.hosts, [&](const ListedHost& host) { return (end += host.slots) > rank_; });
        if (line != own.hosts.end() && !line->devices.empty()) own.devices = line->devices;
        return own;
    }

    void set_up() {
        const auto seating = expect<talk::LocalRank>();
        const ChosenPort chosen = choose_rdma_port(own_choice(), seating.turn);
        const RdmaPort& port = chosen.port;
        // Soft-RoCE needs the CPU that a spinning rank would take.
        report_.rank.polled_busily =
            choice_.poll == PollManner::automatic
                ? port.driver != "rxe" && seating.neighbours < std::thread::hardware_concurrency()
                : choice_.poll == PollManner::busy;
        qps_ = lay_out_qps(scenario_, rank_);
        memory_.emplace(qps_, choice_.write_size, choice_.verify);
        pairs_.emplace(chosen, choice_);
        tell(talk::PortFound{{machine_name(), port.device, port.number, port.interface, chosen.gid.index,
                              chosen.gid.text(), port.driver, pairs_->active_mtu(), port.rate},
                             std::ranges::any_of(qps_, &LaidQp::sends)});

        duties_ = expect<talk::RankConfig>();
        if (duties_.keeps_port) prepare_card(port);
        tell(talk::Addresses{pairs_->create(qps_, *memory_)});
        pairs_->connect(expect<talk::Addresses>().peers, duties_.terms, [&] {
            hear({});
            return !interrupted();
        });
        jobs_.emplace(scenario_, rank_, qps_, *pairs_, *memory_, duties_.terms.mtu);
        sampler_.emplace(port, duties_.keeps_port, choice_.control == RateControl::firmware);
        tell(talk::Connected{});
        const std::chrono::nanoseconds start{expect<talk::StartTime>().nanoseconds};
        clock_ = {SteadyClock::time_point{start}, scenario_.origin()};
    }

    void prepare_card(const RdmaPort& port) {
        if (choice_.apply) {
            held_.emplace(port, choice_.timeout / 2);
            const CardPlan plan = plan_card_changes(scenario_, rank_, port);
            const std::string place = fmt::format("{} on {}", port.name(), machine_name());
            for (const std::string& caveat : plan.caveats)
                fmt::print(stderr, "warning: {}: {}\n", place, printable(caveat));
            for (const CardChange& change : plan.changes) report_.rank.applied.push_back(change.text());
            if (!plan.changes.empty())
                fmt::print(stderr, "apply: {}: {}\n", place, printable(join(report_.rank.applied, ", ")));
            held_->apply(plan.changes);
        }
        // Only a sender's slot has events.
        if (choice_.control != RateControl::native || duties_.senders == 0) return;
        slot_ = PccSlot::of(port, choice_.pcc_port, scenario_.fabric.nic.cluster.algo_slot);
        slot_->check_running();
        slot_counters_ = slot_->counter_names();
        if (slot_counters_.empty()) {
            throw InputError({slot_->name()}, "its algorithm has no counter, so nothing can show that it ran",
                             "give it one that counts events");
        }
        slot_before_ = slot_->counters(slot_counters_.size());
    }

    void run() {
        // By default the kernel may stretch a sleep by 50 us.
        prctl(PR_SET_TIMERSLACK, 1);
        sampler_->start(clock_);
        Time next_report{};
        Time next_look{};
        bool is_over = false;
        for (bool has_mail = false;;) {
            const Time due = is_over ? never : jobs_->turn(clock_);
            const Time now = clock_.now();
            if (!is_over) feed_firmware();
            const bool has_just_ended = !is_over && jobs_->now() >= scenario_.duration;
            is_over |= has_just_ended;
            if (now >= next_report || jobs_->has_news() || has_just_ended) {
                report_progress();
                next_report = now + talk::report_period;
            }
            if (has_mail || now >= next_look) {
                if (is_told_to_stop()) break;
                next_look = now + 1ms;
            }
            has_mail = false;
            if (is_over) {
                std::this_thread::sleep_for(1ms);
            } else if (!report_.rank.polled_busily && due > now) {
                const Time longest = std::min({due, next_report, scenario_.duration}) - now;
                has_mail =
                    pairs_->sleep(std::min(longest, sampler_->feedback_period()), channel_.readable_file());
            }
        }
        // A flow is over for its sender before its receiver has checked the last of it.
        while (!is_over && choice_.verify && has_all_finished_ && jobs_->turn(clock_) <= jobs_->now())
            continue;
    }

    void feed_firmware() {
        const CounterSampler::Feedback seen = sampler_->feedback();
        if (seen.readings == fed_.readings) return;
        const auto share = [&](std::uint64_t count) {
            return static_cast<double>(count) / std::max(1U, duties_.senders);
        };
        jobs_->firmware()->on_counters(jobs_->now(), share(seen.cnps - fed_.cnps),
                                       share(seen.nacks - fed_.nacks));
        fed_ = seen;
    }

    void report_progress() {
        talk::Progress progress = jobs_->take_progress();
        has_all_finished_ = std::ranges::count(progress.finishes, never) == 0;
        progress.port = sampler_->take_rows();
        tell(std::move(progress));
    }

    bool is_told_to_stop() {
        if (interrupted() && !std::exchange(has_told_of_interrupt_, true))
            tell(talk::ErrorMessage{EndingKind::interrupted, "it was interrupted"});
        while (const std::optional<talk::Message> message = hear({})) {
            if (std::holds_alternative<talk::Stop>(*message)) return true;
        }
        return false;
    }

    void conclude() {
        sampler_->stop();
        report_progress();
        jobs_->report(report_);
        sampler_->report(report_.rank);
        attempt([&] {
            if (!slot_) return;
            const std::vector<std::uint32_t> after = slot_->counters(slot_counters_.size());
            auto& moved = report_.rank.pcc_counters.emplace();
            for (std::size_t i = 0; i < after.size(); ++i)
                moved[slot_counters_[i]] += std::uint32_t{after[i] - slot_before_[i]};
        });
        attempt([&] {
            if (held_) held_->restore();
        });
        tell(std::move(report_));
    }

    const Scenario& scenario_;
    const TestbedChoice& choice_;
    HostId rank_;
    FrameChannel& channel_;
    SteadyClock::time_point last_heard_ = SteadyClock::now();
    talk::RankConfig duties_;
    talk::FinalReport report_;
    RunClock clock_;
    CounterSampler::Feedback fed_;
    bool has_all_finished_ = false;
    bool has_told_of_interrupt_ = false;

    std::optional<HeldSettings> held_;
    std::optional<PccSlot> slot_;
    std::vector<std::string> slot_counters_;
    std::vector<std::uint32_t> slot_before_;
    std::vector<LaidQp> qps_;
    std::optional<PayloadMemory> memory_;
    std::optional<QueuePairs> pairs_;
    std::optional<RankJobs> jobs_;
    std::optional<CounterSampler> sampler_;
};

}  // namespace

RankEnd play_rank(const Scenario& scenario, HostId rank, FrameChannel& channel) {
    try {
        return {RankProcess{scenario, rank, channel}.play()};
    } catch (const Dismissed& dismissed) {
        return {dismissed.farewell};
    } catch (const ChannelLost& loss) {
        return {{talk::status_stalled, fmt::format("the coordinator {}", loss.what())}, false};
    }
}

}  // namespace pcclab
