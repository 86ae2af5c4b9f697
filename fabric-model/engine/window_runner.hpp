#pragma once

#include <atomic>
#include <exception>
#include <optional>
#include <span>
#include <vector>

#include "engine/device.hpp"
#include "engine/thread_options.hpp"
#include "support/thread_pool.hpp"

namespace pcclab::fabric {

/// Runs the devices that have work in a window, on several threads if that pays, and carries their packets.
class WindowRunner {
public:
    /// The first `servers` are small and many. The devices must outlive this.
    WindowRunner(std::span<Device* const> devices, std::size_t servers, ThreadOptions threading);
    WindowRunner(WindowRunner&&) = delete;

    /// With what was sent since the last window.
    Time next_event() const;
    /// Nothing may be due before the window. Throws what a device threw.
    void run(Window window);
    /// Takes note of whatever was done to the devices from outside.
    void refresh();

    /// Without pause and credit frames.
    Bytes bytes_in_flight() const;

private:
    /// One thread's own. It works through its list, and then helps with the others'.
    struct Lane {
        explicit Lane(std::size_t devices) : courier(devices) {}

        Outbox courier;
        Inbox::SortBuffer desk;
        std::exception_ptr error;
        alignas(cache_line) std::vector<std::uint32_t> due;
        std::atomic<std::size_t> taken = 0;
    };

    /// What to fetch before a device runs, and for how many more runs that will do.
    struct PrefetchPlan {
        PrefetchList footprint;
        std::uint32_t runs_left = 0;
    };

    static constexpr std::uint32_t no_device = UINT32_MAX;

    void find_due();
    void deal(std::size_t lanes);
    void work(std::size_t own);
    std::uint32_t take_device(std::size_t own, std::size_t& lanes_done);
    void run_device(Lane& lane, std::uint32_t index);
    void update_group(std::size_t group);

    std::span<Device* const> devices_;
    std::size_t servers_;
    ThreadOptions threading_;
    std::vector<std::unique_ptr<Lane>> lanes_;
    Window window_{};
    /// The window's devices do not fit in the cache together.
    bool fetches_ahead_ = false;
    /// Each device's next event, and the earliest of every 64.
    std::vector<Time> next_;
    std::vector<Time> group_next_;
    /// A bit for each device that runs in this window, and their numbers.
    std::vector<std::uint64_t> due_bits_;
    std::vector<std::uint32_t> due_;
    std::vector<PrefetchPlan> habits_;
    std::optional<ThreadPool> pool_;
};

}  // namespace pcclab::fabric
