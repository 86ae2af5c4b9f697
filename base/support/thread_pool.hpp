#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "support/prefetch_list.hpp"

namespace pcclab {

/// Threads that help their owner with one short task after another. The owner never waits for one that has
/// not turned up, so a busy machine costs it little.
class ThreadPool {
public:
    /// Takes the number of whoever calls it: 0 for the owner, and from 1 for the helpers. Any one caller must
    /// be able to do all of the work. It must not throw.
    using Task = std::function<void(std::uint32_t)>;

    ThreadPool(std::uint32_t helpers, Task task);
    ThreadPool(ThreadPool&&) = delete;
    ~ThreadPool();

    /// Returns when every call that began has ended.
    void run();

private:
    void help(std::uint32_t number);
    /// False when the pool is dismissed.
    bool await_round_after(std::uint64_t round);
    bool enter();

    /// The lowest bit of `inside_` lets helpers in, and the others count those that are.
    static constexpr std::uint32_t open = 1;
    static constexpr std::uint32_t one_helper = 2;

    alignas(cache_line) std::atomic<std::uint64_t> round_ = 0;
    std::atomic<std::uint32_t> inside_ = 0;
    std::atomic<std::uint32_t> asleep_ = 0;
    Task task_;
    std::mutex mutex_;
    std::condition_variable wake_;
    bool dismissed_ = false;
    std::vector<std::jthread> threads_;
};

}  // namespace pcclab
