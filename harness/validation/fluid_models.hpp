// The fluid models of DCQCN (Zhu et al., SIGCOMM 2015, section 5) and Barre (its appendix B), at their fixed
// points.
#pragma once

#include "switch/switch_settings.hpp"

namespace pcclab::validation {

struct Bottleneck {
    Rate rate;
    Bytes packet;
    fabric::Ecn ecn;
    double flows;
};

/// The defaults are the paper's.
struct DcqcnModel {
    /// Returns the queue at the fixed point. That is Kmax if the flows need more marking than Pmax.
    Bytes queue() const;

    Bottleneck link;
    Time cnp_interval = 50us;
    Time alpha_interval = 55us;
    Time timer = 55us;
    Bytes byte_counter = 10_MB;
    double fast_recovery_steps = 5;
    Rate additive_step = 40_Mbps;
};

struct BarreModel {
    Bytes queue() const;
    /// Returns the phase margin of the linearised loop, in radians. The paper calls the loop stable if it is
    /// above 0.
    double phase_margin() const;

    Bottleneck link;
    Time base_rtt;
    Rate alpha = 10_Mbps;
    double beta = 0.99;
};

}  // namespace pcclab::validation
