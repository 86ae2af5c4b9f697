// Threads for tasks that last only microseconds, such as one window of a run.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "support/cache_line.hpp"

namespace pcclab {

/// Helper threads join their owner in one short task after another. The owner never waits for a helper that
/// has not started, so a busy machine costs it little.
class ThreadPool {
public:
    /// The task is given the number of the thread that calls it: 0 for the owner, and from 1 for the helpers.
    /// Any one call must be able to do all of the work, and none may throw.
    using Task = std::function<void(std::uint32_t)>;

    ThreadPool(std::uint32_t helpers, Task task);
    ThreadPool(ThreadPool&&) = delete;
    ~ThreadPool();

    /// Runs the task once more, and returns when every call that began has ended.
    void run();

private:
    void help(std::uint32_t number);
    /// Returns false when the pool is being destroyed.
    bool await_round_after(std::uint64_t round);
    bool enter();

    /// The lowest bit of `inside_` lets helpers enter the task, and the other bits count the helpers that are
    /// in it.
    static constexpr std::uint32_t open = 1;
    static constexpr std::uint32_t one_helper = 2;

    alignas(cache_line) std::atomic<std::uint64_t> round_ = 0;
    std::atomic<std::uint32_t> inside_ = 0;
    std::atomic<std::uint32_t> asleep_ = 0;
    Task task_;
    std::mutex mutex_;
    std::condition_variable wake_;
    bool stopping_ = false;
    std::vector<std::jthread> threads_;
};

}  // namespace pcclab
