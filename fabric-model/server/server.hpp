#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/device.hpp"
#include "engine/event_calendar.hpp"
#include "nic/nic.hpp"
#include "server/external_port.hpp"
#include "server/nvswitch.hpp"

namespace pcclab::fabric {

/// The software on a server. It is called only from that server's run, and may call back into it.
class Application {
public:
    virtual void on_completion(const Completion& completion) = 0;
    virtual void on_wake(std::uint64_t token) = 0;

protected:
    ~Application() = default;
};

/// Why a server stopped for good.
struct Failure {
    enum class Kind : std::uint8_t { firmware, retries };

    Kind kind;
    Time time;
    std::string message;
};

/// What the servers of a fabric count together, from whichever threads run them.
struct RunStatus {
    /// Those whose application has not finished.
    std::atomic<std::size_t> working = 0;
    std::atomic<bool> has_failed = false;
};

/// A server: its GPUs' NICs, the NVLink between them, and the clock of the software that runs on them.
class Server final : public Device {
public:
    struct QpHandle {
        std::uint32_t nic;
        QpIndex index;
    };

    /// `settings` and `workforce` must outlive the server.
    Server(std::uint32_t index, const Routes& routes, const NicSettings& settings,
           const FirmwareSource& firmware, std::uint64_t seed, RunStatus& run_status);

    Time run(std::span<const TimedPacket> arrivals, Window window) override;
    void outline(PrefetchList& footprint, Time since) const override;
    Time next_event() const override {
        return is_failed_ ? never : std::min({agenda_.next_time(), wakes_.next_time(), inbox_.earliest()});
    }

    // For the application.

    void start(Application& application);
    Time now() const { return now_; }
    const Routes& routes() const { return *routes_; }
    QpHandle open_qp(const QpSpec& spec);
    void post(QpHandle qp, Bytes size);
    void close_qp(QpHandle qp) { nics_[qp.nic]->requester().close(qp.index); }
    /// Calls on_wake(token) then. Wakes that are due together come in the order in which they were asked for.
    void wake_at(Time time, std::uint64_t token);
    NvSwitch& nvswitch() { return nvswitch_; }
    /// The application has no more to do. The NICs go on answering.
    void finish();

    // Between windows.

    /// Before the run: takes the port away from its NIC. Null if it is taken already.
    ExternalPort* open_outlet(Endpoint endpoint);
    const std::vector<std::unique_ptr<ExternalPort>>& outlets() const { return external_ports_; }
    /// What arrived once it had failed.
    Bytes stranded() const { return stranded_; }
    const std::optional<Failure>& failure() const { return failure_; }
    /// The latest time at which something was delivered, or is sure to happen: a wake or a retransmission.
    Time active_until() const;
    void set_routes(const Routes& routes) { routes_ = &routes; }
    /// Call after changing a NIC from outside.
    void reschedule(Time now);

    std::span<const std::unique_ptr<Nic>> nics() const { return nics_; }
    Nic& nic_at(Endpoint endpoint) const { return *nics_[nic_of_port_[endpoint - first_port()]]; }

private:
    /// Leaves in `arrivals` those that it has not handled.
    void work_through(std::span<const TimedPacket>& arrivals, Window window);
    void fail(Failure::Kind kind, std::string message);
    bool passes_outside(std::uint32_t port, Time time, const Packet& packet);
    void work_before(Time time);
    void settle(std::uint32_t nic);

    std::vector<Completion> completions_;
    std::vector<std::unique_ptr<Nic>> nics_;
    std::vector<std::uint32_t> nic_of_port_;
    /// By NIC.
    EventCalendar agenda_;
    /// The sequence number, then the token.
    TimerQueue<std::pair<std::uint64_t, std::uint64_t>> wakes_;
    Time now_{};
    std::uint32_t busy_nic_ = 0;
    bool is_failed_ = false;
    bool has_outlets_ = false;

    bool working_ = false;
    const Routes* routes_;
    RunStatus& run_status_;
    std::uint64_t wakes_asked_ = 0;
    Time last_wake_{};
    Application* application_ = nullptr;
    std::optional<Failure> failure_;
    Bytes stranded_;
    NvSwitch nvswitch_;
    /// By port, and null where the NIC has it.
    std::vector<std::unique_ptr<ExternalPort>> external_ports_;
};

}  // namespace pcclab::fabric
