// Running chosen NICs of a packet run on the RTL core, and recording their waveforms.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "backend/common/run_options.hpp"
#include "scenario/core_choice.hpp"

namespace pcclab {

/// Throws InputError if the span is too long to draw, or the file is not named as an FST file.
void check_waves(const WaveRequest& waves);

/// This file of a result says what the RTL cores ran. The summary cannot, since it is the same for every
/// engine.
inline constexpr std::string_view rtl_work_file = "rtl.json";

/// Puts the chosen hosts' firmware on the RTL core. A host whose waves are asked for runs on it in any case.
/// Returns null if no host does. Throws InputError.
std::unique_ptr<Instrument> attach_rtl_cores(Deployment& deployment, const CoreChoice& choice,
                                             const WaveRequest& waves);

}  // namespace pcclab
