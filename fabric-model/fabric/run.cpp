#include "fabric/run.hpp"

#include <fmt/core.h>

#include "fabric/diagnosis.hpp"
#include "units/quantity_text.hpp"

namespace pcclab::fabric {

Run::Run(Fabric& fabric, RunLimits limits, std::vector<Observer*> observers)
    : fabric_(fabric),
      limits_(std::move(limits)),
      observers_(std::move(observers)),
      lookahead_(fabric.wiring().lookahead()),
      stall_check_(round_up(limits_.stall_after, lookahead_)) {
    fabric.agree_on(stop_asked_);
}

Time Run::next_stop() const {
    Time stop = std::min({limits_.duration, conclude_at_, stall_check_});
    for (const Observer* observer : observers_) stop = std::min(stop, observer->next_visit());
    return stop;
}

void Run::resume_at(Time time) {
    is_resumed_ = true;
    for (const auto& server : fabric_.servers()) {
        for (const auto& nic : server->nics()) nic->requester().await_calls_from(time);
    }
    for (Observer* observer : observers_) observer->resume_at(time);
}

bool Run::advance(Time outside) {
    if (!std::exchange(started_, true)) {
        fabric_.refresh(now_);
        if (is_resumed_ && !visit()) return false;
    }
    const Time start = std::min(fabric_.next_event(), outside);
    const Time stop = next_stop();
    if (start == never && !fabric_.has_ended() && limits_.duration == never && active_until() < now_) {
        // There is no need to sit out stall_after when nothing at all is pending.
        now_ = round_up(now_, lookahead_);
        return end_with(Ending::Kind::stalled,
                        fmt::format("nothing is left to happen at {}", rounded_text(now_)));
    }
    take_checkpoint_due_by(std::min(start, stop));
    if (start < stop) {
        now_ = std::min(
            {stop, round_up(start + Time{1}, lookahead_), start + std::min(limits_.window, lookahead_)});
        fabric_.run_window({start, now_, lookahead_});
    } else {
        now_ = stop;
        fabric_.agree();
    }
    if (fabric_.has_ended()) conclude_at_ = std::min(conclude_at_, round_up(now_, lookahead_));
    take_checkpoint_due_by(now_);
    if (!is_interrupted()) return visit();
    if (checkpointer_ != nullptr) checkpointer_->take(now_);
    return end_with(Ending::Kind::interrupted);
}

void Run::take_checkpoint_due_by(Time limit) {
    if (checkpointer_ == nullptr || fabric_.has_ended()) return;
    if (const Time due = checkpointer_->due_by(limit); due < limits_.duration) checkpointer_->take(due);
}

/// The other processes hear of a wish to stop at the end of the next window. A run that is at its end is not
/// interrupted.
bool Run::is_interrupted() {
    const bool was_asked = stop_asked_.time() != never;
    if (limits_.keep_running && !limits_.keep_running(now_)) stop_asked_.note(now_);
    const bool is_agreed = fabric_.processes().is_alone() ? stop_asked_.time() != never : was_asked;
    return is_agreed && conclude_at_ == never && now_ != limits_.duration;
}

/// Returns false if the run is over.
bool Run::visit() {
    for (Observer* observer : observers_) {
        if (observer->next_visit() == now_) observer->visit(now_);
    }
    if (now_ == conclude_at_ || now_ == limits_.duration) return conclude();
    return now_ != stall_check_ || look_for_stall();
}

bool Run::conclude() {
    std::vector<ServerFailure> failures;
    for (const auto& server : fabric_.servers()) {
        if (server->failure()) failures.push_back(*server->failure());
    }
    failures = fabric_.processes().join(std::move(failures));
    const auto first = std::ranges::min_element(failures, {}, &ServerFailure::time);
    if (first == failures.end()) {
        return end_with(fabric_.has_ended() ? Ending::Kind::finished : Ending::Kind::duration);
    }
    return end_with(
        first->kind == ServerFailure::Kind::firmware ? Ending::Kind::firmware_fault : Ending::Kind::stalled,
        first->message);
}

/// Returns the latest time at which the fabric made progress, or may yet be helped to.
Time Run::active_until() const {
    Time quiet_since{};
    for (const auto& server : fabric_.servers()) quiet_since = std::max(quiet_since, server->active_until());
    quiet_since = std::ranges::max(fabric_.processes().collect(quiet_since));
    Time latest = quiet_since;
    for (const Observer* observer : observers_) latest = std::max(latest, observer->acts_until(quiet_since));
    return latest;
}

/// Returns false if the run has stalled.
bool Run::look_for_stall() {
    const Time quiet_since = active_until();
    stall_check_ = round_up(quiet_since + limits_.stall_after, lookahead_);
    if (stall_check_ > now_) return true;
    return end_with(Ending::Kind::stalled,
                    fmt::format("nothing was delivered for {} (stall_after) after {}",
                                rounded_text(limits_.stall_after), rounded_text(quiet_since)));
}

bool Run::end_with(Ending::Kind kind, std::string message) {
    if (kind == Ending::Kind::stalled) {
        for (const std::string& cause : diagnose_stall(fabric_)) message += "\n  " + cause;
    }
    ending_ = {kind, now_, std::move(message)};
    return false;
}

}  // namespace pcclab::fabric
