// The tool of `run --record`.
#pragma once

#include <map>
#include <set>

#include "devtools/handler_filter.hpp"
#include "recording/recording.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// Writes a recording for each NIC whose handlers match a filter.
class EventRecorder final : public cores::FirmwareMonitor {
public:
    EventRecorder(const Scenario& scenario, HandlerFilter filter)
        : scenario_(scenario), filter_(std::move(filter)) {}

    void after(cores::Instance& nic, const cores::FinishedHandler& handler) override;
    void on_call(cores::Instance& nic, const cores::HostCall& call) override;
    void on_restart(cores::Instance& nic) override;

    /// Returns the recordings' texts, by their names in the result folder.
    std::map<std::string, std::string> files() const;

private:
    struct NicRecording {
        std::string name;
        const cores::Image* image;
        NicSetup setup;
        std::string text;
        std::set<std::uint32_t> flows;
        bool ended = false;
    };

    /// Returns null unless this NIC is being recorded.
    NicRecording* active_recording(const cores::Instance& nic);
    void add(NicRecording& recording, const ReplayStep& step);

    const Scenario& scenario_;
    HandlerFilter filter_;
    std::map<const cores::Instance*, NicRecording> recordings_;
    std::size_t bytes_ = 0;
};

}  // namespace pcclab
