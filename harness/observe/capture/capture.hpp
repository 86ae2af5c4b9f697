// Packet captures of chosen links, in pcap files.
#pragma once

#include <string>
#include <vector>

#include "backend/common/instrument.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

struct CaptureOptions {
    /// Each is as ports_named takes it. A node by itself stands for its port 0.
    std::vector<std::string> ports;
    /// The capture starts this long after the first job does.
    std::string from = "0";
    int frames = 10'000;
    /// At most this much of each frame is kept.
    int bytes = 65'535;
    /// The texts of --flow. If there are any, a capture has only those flows' packets, and the pause frames.
    std::vector<std::string> flows;
    /// If set, this is told of each of those texts that matched no packet.
    std::function<void(const std::string&)> warn;
};

/// Writes both directions of each port's link to a pcap file in the result. Throws InputError.
InstrumentMaker capture_maker(const CaptureOptions& options, const Scenario& scenario);

/// Returns the time on the scenario's clock from which a port may send a frame of the capture. Throws
/// InputError.
Time first_captured_send(const CaptureOptions& options, const Scenario& scenario);

}  // namespace pcclab
