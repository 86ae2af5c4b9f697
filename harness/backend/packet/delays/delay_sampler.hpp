// Samples what holds a run's traffic back, as a profiler samples a program.
//
// Each sample is a short interval, and stands for the time until the next. In it every flow that has data is
// diagnosed. A collective goes at the pace of its slowest QP, so of a communicator's QPs only the one that
// has lost most time is.
#pragma once

#include <deque>
#include <memory>

#include "backend/common/path_delays.hpp"
#include "backend/packet/delays/qp_diagnosis.hpp"
#include "backend/packet/delays/sample_schedule.hpp"

namespace pcclab {

/// Names a server, and one of its transport's send_qps().
struct QpPlace {
    auto operator<=>(const QpPlace&) const = default;

    std::uint32_t server;
    std::uint32_t index;
};

class DelaySampler final : public fabric::Observer, public DelaySource {
public:
    DelaySampler(Deployment& deployment, bool is_close);

    Time next_visit() const override;
    void visit(Time now) override;
    void list_state(State& state) override;
    void list_server(State& state, std::uint32_t server) override;

    /// Has a collective's QP diagnosed for its own sake from now on.
    void watch(QpPlace place) {
        if (deployment_.has_node(place.server)) state_of(place).is_watched = true;
    }
    /// Returns a measure of the time for which a QP of this process has been busy and has not sent, by which
    /// QPs are ranked.
    double lost_s(QpPlace place) const;
    /// Returns, for each job, the busy QP that had lost most time as of the last sample.
    const std::map<std::uint32_t, QpPlace>& slowest_of_jobs() const { return slowest_of_jobs_; }

    Delays of_flow(const FlowRecord& flow) const override;
    Delays of_communicator(std::uint32_t job, const Communicator& group) const override;
    Delays of_job(std::uint32_t job) const override;
    /// Fills in the record's delays, but for those of single flows.
    void finish(RunRecord& record) const;

private:
    static constexpr std::uint32_t none = UINT32_MAX;

    struct Account {
        /// Empty shares stand for a span that is skipped, which is taken to go on as the latest samples did.
        void add(const Delays& shares, double seconds, bool keeps_recent);

        Delays total;
        Delays recent;
    };
    struct Tracked {
        QpHistory history;
        Account account;
    };
    struct QpState {
        float lost_s = 0;
        /// These index `tracked_` and `groups_`.
        std::uint32_t tracked = none;
        std::uint32_t group = none;
        bool is_watched = false;
    };
    /// Every process diagnoses all of these, and the QP's own then takes back its state.
    struct BusyQp {
        QpPlace place;
        QpSample sample;
        QpState state;
    };
    /// What only a server's own process keeps.
    struct OfServer {
        std::vector<QpState> states;
        /// These QPs were busy as the sample began.
        std::vector<std::pair<std::uint32_t, fabric::Requester::QpProgress>> busy;
    };
    struct Group {
        std::uint32_t job;
        const Communicator* communicator;
        Account account;
    };
    using FlowKey = std::array<std::uint32_t, 5>;

    template <class Visit>
    void visit_busy_qps(Visit visit) const;
    QpState& state_of(QpPlace place);
    Tracked& track(BusyQp& busy);
    std::uint32_t group_of(BusyQp& busy);
    void list_groups();
    bool is_any_qp_busy() const;
    static bool is_further_behind(const BusyQp& one, const BusyQp& other);
    std::vector<BusyQp> read_busy_qps();
    void begin_sample(Time now);
    void end_sample(Time now);
    void diagnose(std::span<BusyQp> all_busy, double weight_s);

    Deployment& deployment_;
    Time window_;
    Time interval_;
    PortSampler ports_;
    QpDiagnosis diagnosis_;
    SampleSchedule schedule_;
    /// The sample that is under way began at the first of these times. Otherwise the next is due at the
    /// second.
    Time start_ = never;
    Time next_start_ = never;
    std::uint64_t hops_at_start_ = 0;
    std::uint64_t samples_ = 0;
    std::size_t qps_read_ = 0;

    std::vector<OfServer> servers_;
    std::deque<Tracked> tracked_;
    std::map<FlowKey, std::uint32_t> tracked_by_flow_;
    std::vector<Group> groups_;
    /// The key is a job, a communicator's id and one of its hosts. The first sample of a collective makes it.
    std::multimap<std::array<std::uint32_t, 3>, std::uint32_t> groups_by_host_;
    std::map<std::uint32_t, QpPlace> slowest_of_jobs_;
    Delays pause_sources_;
};

}  // namespace pcclab
