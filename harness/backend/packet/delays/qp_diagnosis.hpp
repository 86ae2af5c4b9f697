// Says what held one QP back during one sample.
//
// The time of the tightest link on its path is divided: the QP's own bytes, other traffic, pauses, and the
// rest, in which the link had room. The rest goes to whatever kept the QP from using it. Other traffic counts
// only on a link that is congested, since otherwise the QP would have gained nothing by its absence.
#pragma once

#include "backend/packet/delays/port_sampler.hpp"
#include "backend/packet/nic_totals.hpp"

namespace pcclab {

/// What is kept of a QP from one sample to the next.
struct QpHistory {
    /// The path is found again, since a branch may have a fault before `path_until`.
    void list_state(State& state) {
        state(first_seen, last_seen, samples, repeats, rate, has_rate_moved, trouble);
    }

    fabric::Path path;
    Time round_trip{};
    /// The path holds until a fault next changes the fabric.
    Time path_until{-1};
    Time first_seen = never;
    Time last_seen{-1};
    std::uint32_t samples = 0;
    std::uint32_t repeats = 0;
    /// A rate that has never moved is no answer to anything.
    cores::RateUnits rate = 0;
    bool has_rate_moved = false;
    /// This is the last thing that gave its firmware a reason to slow it.
    std::optional<Delay> trouble;
};

/// A busy QP in one sample.
struct QpSample {
    PacketTransport::SendQp qp;
    fabric::Requester::QpProgress progress;
    /// It sent this many packets for the first time, and this many again.
    std::uint32_t fresh;
    std::uint32_t repeats;
};

class QpDiagnosis {
public:
    QpDiagnosis(const Deployment& deployment, PortSampler& ports);

    /// Call this when the ports' sample has ended, and then add_traffic() for every busy QP if there are
    /// several jobs. It is collective, and so is diagnose().
    void begin(Time start, Time end);
    void add_traffic(const QpSample& sample, QpHistory& history);
    /// Returns the share of the sample that the QP's fresh packets took at its NIC's rate.
    double own_share(const QpSample& sample) const;
    /// Returns shares that add up to 1.
    Delays diagnose(const QpSample& sample, QpHistory& history);

private:
    void update_path(const QpSample& sample, QpHistory& history) const;
    std::optional<Delay> pause_from_elsewhere(fabric::PortId port, const QpHistory& history,
                                              std::uint32_t job);
    Delay place_of_loss(const QpSample& sample, const QpHistory& history) const;
    bool awaits_timeout(const QpSample& sample, const QpHistory& history) const;
    bool has_slow_cores(const QpSample& sample, const QpHistory& history) const;
    void note_trouble(const QpSample& sample, QpHistory& history);
    std::uint32_t main_job_at(fabric::PortId port, std::uint32_t except, double least_share = 0.1) const;
    bool has_fixed_rate(const QpSample& sample, const QpHistory& history) const;
    double slowing_of(fabric::PortId port) const;
    std::optional<Delay> delay_of_acks(const QpSample& sample, const QpHistory& history);
    Delay limit_of(const QpSample& sample, const QpHistory& history);
    void add_other_traffic(Delays& shares, fabric::PortId port, double share, const QpSample& sample) const;

    const Deployment& deployment_;
    PortSampler& ports_;
    Time start_{};
    Time now_{};
    bool has_dropped_ = false;
    std::vector<CoreLoad> core_loads_;
    /// Each port's link may lose packets between these two times. The list is empty if none ever does.
    std::vector<std::pair<Time, Time>> lossy_spans_;
    /// With several jobs, each port has the packets that each sent through it in the sample.
    std::vector<std::vector<std::pair<std::uint32_t, double>>> packets_by_job_;
};

}  // namespace pcclab
