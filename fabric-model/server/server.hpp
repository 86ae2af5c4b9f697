// A server: the NICs of its GPUs, the NVLink between them, and the clock of its software.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "device/device.hpp"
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
    /// This is called now and then between events, to pack what has gone out of use.
    virtual void tidy() {}

protected:
    ~Application() = default;
};

/// Says why a server stopped for good.
struct ServerFailure {
    enum class Kind : std::uint8_t { firmware, retries };

    Kind kind;
    Time time;
    std::string message;
};

/// All servers of a fabric update this, from whichever threads run them.
struct RunStatus {
    /// Counts the servers whose application has not finished.
    std::atomic<std::size_t> working = 0;
    std::atomic<bool> has_failed = false;
};

/// A server is one device, so its NICs and its software may act on each other with no delay.
class Server final : public Device {
public:
    struct QpHandle {
        std::uint32_t nic;
        QpIndex index;
    };

    /// `settings` and `run_status` must outlive the server.
    Server(std::uint32_t index, const Routes& routes, const NicSettings& settings,
           const FirmwareSource& firmware, std::uint64_t seed, RunStatus& run_status);

    Time run(Arrivals& arrivals, Window window) override;
    Time next_event() const override {
        return is_failed_ ? never
                          : std::min({nic_events_.next_time(), wakes_.next_time(), inbox().earliest()});
    }

    // The application calls these.

    void start(Application& application);
    Time now() const { return now_; }
    const Routes& routes() const { return *routes_; }
    QpHandle open_qp(const QpSpec& spec);
    void post(QpHandle qp, Bytes size);
    void close_qp(QpHandle qp) { nics_[qp.nic]->requester().close(qp.index); }
    /// Calls on_wake(token) at `time`. Wakes that are due together come in the order in which they were asked
    /// for.
    void wake_at(Time time, std::uint64_t token);
    NvSwitch& nvswitch() { return nvswitch_; }
    /// The application has no more to do. The NICs go on answering.
    void finish();

    // These are called between windows.

    /// Takes the port away from its NIC, before the run. Returns null if it is taken already.
    ExternalPort* open_external_port(Endpoint endpoint);
    const std::vector<std::unique_ptr<ExternalPort>>& external_ports() const { return external_ports_; }
    /// Counts the bytes that arrived after the server had failed.
    Bytes unhandled_bytes() const { return unhandled_bytes_; }
    const std::optional<ServerFailure>& failure() const { return failure_; }
    /// Returns the latest time at which something was delivered or timed out, or is sure to happen: a wake
    /// or a retransmission.
    Time active_until() const;
    void set_routes(const Routes& routes) { routes_ = &routes; }
    /// Call this after changing a NIC from outside.
    void reschedule(Time now);

    std::span<const std::unique_ptr<Nic>> nics() const { return nics_; }
    Nic& nic_at(Endpoint endpoint) const { return *nics_[nic_of_port_[endpoint - first_port()]]; }

    /// A server that has failed cannot be listed. Its application lists itself.
    void list_state(State& state) override;

private:
    /// If this throws, `arrivals` keeps the packets that were not handled.
    void run_events(Arrivals& arrivals, Window window);
    void fail(ServerFailure::Kind kind, std::string message);
    bool divert_to_external_port(std::uint32_t port, Time time, const Packet& packet);
    void run_events_before(Time time);
    void after_nic_event(std::uint32_t nic);
    void tidy();

    std::vector<Completion> completions_;
    TrackedVector<std::unique_ptr<Nic>> nics_;
    TrackedVector<std::uint32_t> nic_of_port_;
    /// Each NIC has a slot.
    EventCalendar nic_events_;
    /// Each of the application's timers holds a sequence number, which breaks ties, and the caller's token.
    TimerQueue<std::pair<std::uint64_t, std::uint64_t>> wakes_;
    Time now_{};
    std::uint32_t busy_nic_ = 0;
    bool is_failed_ = false;
    bool has_external_ports_ = false;
    std::uint8_t windows_run_ = 0;

    bool working_ = false;
    const Routes* routes_;
    RunStatus& run_status_;
    std::uint64_t wakes_asked_ = 0;
    Time last_wake_{};
    Application* application_ = nullptr;
    std::optional<ServerFailure> failure_;
    Bytes unhandled_bytes_;
    NvSwitch nvswitch_;
    /// There is an entry for each port, which is null where the NIC has the port.
    std::vector<std::unique_ptr<ExternalPort>> external_ports_;
};

}  // namespace pcclab::fabric
