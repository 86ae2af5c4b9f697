// Running chosen NICs of a packet run on the RTL core, and recording their waveforms.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "backend/packet/instrument.hpp"
#include "scenario/core_choice.hpp"

namespace pcclab {

/// A request for the waveforms of one NIC's cores.
struct WaveRequest {
    /// No waveforms are written if the file name is empty.
    std::string file;
    /// The default is the first of the hosts that run on the RTL core.
    std::optional<fabric::HostId> host;
    /// Each handler that starts in this span of the scenario's clock is recorded whole.
    Time from{};
    Time span = 100us;
};

/// This file of a result says what the RTL cores ran. The summary cannot, since it is the same for every
/// engine.
inline constexpr std::string_view rtl_work_file = "rtl.json";

/// Puts the chosen hosts' firmware on the RTL core. A host whose waves are asked for runs on it in any case.
/// Returns null if no host does. Throws InputError.
std::unique_ptr<Instrument> attach_rtl_cores(Deployment& deployment, const CoreChoice& choice,
                                             const WaveRequest& waves);

}  // namespace pcclab
