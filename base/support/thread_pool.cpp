#include "support/thread_pool.hpp"

#include <chrono>
#include <system_error>

namespace pcclab {
namespace {

/// Spins, since waking a sleeping thread takes longer than most waits last. Returns false if it gives up.
template <class Condition>
bool spin_until(Condition holds) {
    constexpr auto longest_spin = std::chrono::microseconds{200};
    constexpr int looks_for_each_yield = 256;
    for (const auto start = std::chrono::steady_clock::now();
         std::chrono::steady_clock::now() < start + longest_spin;) {
        for (int look = 0; look < looks_for_each_yield; ++look) {
            if (holds()) return true;
#ifdef __x86_64__
            __builtin_ia32_pause();
#endif
        }
        std::this_thread::yield();
    }
    return false;
}

}  // namespace

ThreadPool::ThreadPool(std::uint32_t helpers, Task task) : task_(std::move(task)) {
    try {
        for (std::uint32_t number = 1; number <= helpers; ++number)
            threads_.emplace_back([this, number] { help(number); });
    } catch (const std::system_error&) {
        // The system allows no more threads, and those that there are can do the work.
    }
}

ThreadPool::~ThreadPool() {
    {
        const std::scoped_lock lock{mutex_};
        stopping_ = true;
    }
    wake_.notify_all();
}

void ThreadPool::run() {
    inside_ = open;
    ++round_;
    if (asleep_ != 0) {
        const std::scoped_lock lock{mutex_};
        wake_.notify_all();
    }
    task_(0);
    if (inside_.fetch_and(~open) == open) return;
    while (!spin_until([&] { return inside_ == 0; }))
        std::this_thread::sleep_for(std::chrono::microseconds{20});
}

void ThreadPool::help(std::uint32_t number) {
    for (std::uint64_t round = 0; await_round_after(round);) {
        round = round_;
        if (!enter()) continue;
        task_(number);
        inside_ -= one_helper;
    }
}

bool ThreadPool::await_round_after(std::uint64_t round) {
    const auto has_begun = [&] { return round_ != round; };
    if (spin_until(has_begun)) return true;
    std::unique_lock lock{mutex_};
    ++asleep_;
    wake_.wait(lock, [&] { return stopping_ || has_begun(); });
    --asleep_;
    return !stopping_;
}

bool ThreadPool::enter() {
    for (std::uint32_t seen = inside_; (seen & open) != 0;) {
        if (inside_.compare_exchange_weak(seen, seen + one_helper)) return true;
    }
    return false;
}

}  // namespace pcclab
