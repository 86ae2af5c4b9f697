// Packet captures of chosen links, in pcap files.
#pragma once

#include <string>
#include <vector>

#include "backend/common/instrument.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

struct CaptureOptions {
    /// Each is a node's id and perhaps a port's number on it: "8", "host:8" or "switch:9:2".
    std::vector<std::string> ports;
    /// The capture starts this long after the first job does.
    std::string from = "0";
    int frames = 10'000;
    /// At most this much of each frame is kept.
    int bytes = 65'535;
};

/// Writes both directions of each port's link to a pcap file in the result. Throws InputError.
InstrumentMaker capture_maker(const CaptureOptions& options, const Scenario& scenario);

}  // namespace pcclab
