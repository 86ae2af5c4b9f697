#include "experiment/runner/batch_progress.hpp"

#include <sys/mman.h>

#include <atomic>
#include <cassert>

#include "backend/packet/time_estimate.hpp"

namespace pcclab {

double estimated_packets(const Scenario& scenario) {
    // Without packets, a run's time follows its connections and not its bytes. One costs about as much as
    // this many packets.
    constexpr double packets_for_connection = 100;
    if (!scenario.backend->simulates_packets && !scenario.backend->uses_real_nics) {
        double connections = 0;
        for (const JobLoad& load : scenario.loads) connections += static_cast<double>(load.connections);
        return 1 + packets_for_connection * connections;
    }
    return 1 + data_packets_of(scenario);
}

BatchProgress::BatchProgress(std::vector<double> weights) : weights_(std::move(weights)) {
    assert(!weights_.empty() && "a batch has a run");
    void* const memory =
        mmap(nullptr, size() * sizeof(double), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    shares_ = {static_cast<double*>(memory), size()};
}

BatchProgress::~BatchProgress() {
    munmap(shares_.data(), shares_.size_bytes());
}

void BatchProgress::set(std::size_t run, double done) const {
    std::atomic_ref{shares_[run]}.store(done, std::memory_order_relaxed);
}

double BatchProgress::done() const {
    double done = 0;
    double whole = 0;
    for (std::size_t run = 0; run < size(); ++run) {
        done += std::atomic_ref{shares_[run]}.load(std::memory_order_relaxed) * weights_[run];
        whole += weights_[run];
    }
    return std::min(1.0, done / whole);
}

}  // namespace pcclab
