#pragma once

#include <map>
#include <set>

#include "devtools/focus.hpp"
#include "recording/recording.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// Writes a recording for each NIC in focus.
class EventRecorder final : public cores::Monitor {
public:
    EventRecorder(const Scenario& scenario, const Focus& focus) : scenario_(scenario), focus_(focus) {}

    void after(cores::Instance& nic, const cores::Handling& handling) override;
    void on_call(cores::Instance& nic, const cores::HostCall& call) override;
    void on_restart(cores::Instance& nic) override;

    /// By their names in the result folder.
    std::map<std::string, std::string> files() const;

private:
    struct Tape {
        std::string name;
        const cores::Image* image;
        NicSetup setup;
        std::string text;
        std::set<std::uint32_t> flows;
        bool ended = false;
    };

    /// Null unless this NIC is being recorded.
    Tape* running_tape(const cores::Instance& nic);
    void add(Tape& tape, const ReplayStep& step);

    const Scenario& scenario_;
    Focus focus_;
    std::map<const cores::Instance*, Tape> tapes_;
    std::size_t bytes_ = 0;
};

}  // namespace pcclab
