// Runs the devices, one window at a time. This is why a run is deterministic.
//
// A window is at most as long as the least delay of any link, so a packet that is sent within a window
// arrives after it. Devices affect each other only by packets. Within a window they are therefore
// independent, and may run in any order and on any thread. A window has three steps:
//
// - Find the devices that have an event in it, or packets in a mailbox.
// - Run each of them. Its Inbox first sorts what has arrived by time and then by port, which removes every
//   trace of who sent it first and on which thread. What it sends goes into the Outbox of the thread that
//   runs it.
// - Wait for all threads, and hand each probe's body to its receiver.
//
// A device breaks ties between its own events by fixed rules, and draws random numbers from its own seeded
// stream. So no result depends on the number of threads, the order of the devices or the length of the
// windows.
//
// In a large fabric a device's state has left the cache by its next turn. While one device runs, the runner
// prefetches the next one's mailboxes and WorkingSet.
#pragma once

#include <atomic>
#include <exception>
#include <optional>
#include <span>
#include <vector>

#include "engine/scheduled_device.hpp"
#include "engine/thread_options.hpp"
#include "support/thread_pool.hpp"
#include "support/working_set.hpp"

namespace pcclab::fabric {

class WindowRunner {
public:
    /// The first `servers` devices are the small and many ones. Each device has one of `working_sets`. Both
    /// must outlive the runner. A device that another process runs is null.
    WindowRunner(std::vector<ScheduledDevice*> devices, std::size_t servers,
                 std::span<WorkingSet> working_sets, ThreadOptions threading);
    WindowRunner(WindowRunner&&) = delete;

    /// Returns the time of the first event or arrival, counting packets that were sent since the last window.
    Time next_event() const;
    /// Runs one window. Throws what a device threw.
    void run(Window window);
    /// Reads the next event of every device again. Call it after changing devices between windows.
    void refresh();
    void refresh(std::uint32_t device);
    /// Moves every packet that is in an outbox to its receiver's inbox, which changes no result.
    void empty_outboxes(Time now, Time lookahead);
    /// What they hold for other processes' devices must be taken out after each window.
    std::span<Outbox* const> outboxes() const { return outboxes_; }

    /// The total leaves out pause and credit frames.
    Bytes bytes_in_flight() const;

private:
    /// This is the state of one thread. It works through its own list of devices, and then helps with the
    /// others'.
    struct Worker {
        explicit Worker(std::size_t devices) : outbox(devices) {}

        Outbox outbox;
        Inbox::SortBuffer buffer;
        std::exception_ptr error;
        alignas(cache_line) std::vector<std::uint32_t> due;
        std::atomic<std::size_t> taken = 0;
    };

    static constexpr std::uint32_t no_device = UINT32_MAX;

    void find_due();
    void assign_devices(std::size_t workers);
    void work(std::size_t own);
    std::uint32_t take_device(std::size_t own, std::size_t& lists_done);
    std::span<const void* const> lines_to_prefetch(std::uint32_t index) const;
    void run_device(Worker& worker, std::uint32_t index, Prefetcher prefetcher);
    void deliver_bodies(Outbox& outbox);
    void update_group(std::size_t group);

    std::vector<ScheduledDevice*> devices_;
    std::size_t servers_;
    std::span<WorkingSet> working_sets_;
    ThreadOptions threading_;
    std::vector<std::unique_ptr<Worker>> workers_;
    std::vector<Outbox*> outboxes_;
    Window window_{};
    /// Prefetching is on if the window's devices do not fit in the cache together.
    bool prefetches_ = false;
    /// These hold each device's next event, and the earliest in each group of 64 devices.
    std::vector<Time> next_;
    std::vector<Time> group_next_;
    /// These list the devices that run in this window, as bits and as indices.
    std::vector<std::uint64_t> due_bits_;
    std::vector<std::uint32_t> due_;
    /// Holds how many packets each device took in when it last ran.
    std::vector<std::uint32_t> last_arrivals_;
    std::optional<ThreadPool> pool_;
};

}  // namespace pcclab::fabric
