#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "backend/packet/instrument.hpp"
#include "scenario/core_choice.hpp"

namespace pcclab {

/// Waveforms of one NIC's cores.
struct WaveRequest {
    /// Empty for none.
    std::string file;
    /// By default the first of the chosen hosts.
    std::optional<fabric::HostId> host;
    /// The handlers that start in this span of the scenario's clock are drawn whole.
    Time from{};
    Time span = 100us;
};

/// In a result, what the RTL cores ran. The summary cannot say, since it is the same for every engine.
inline constexpr std::string_view rtl_work_file = "rtl.json";

/// Puts the chosen hosts' firmware on the RTL core. A host whose waves are asked for runs on it in any case.
/// Null if no host does. Throws InputError.
std::unique_ptr<Instrument> attach_rtl_cores(Deployment& deployment, const CoreChoice& choice,
                                             const WaveRequest& waves);

}  // namespace pcclab
