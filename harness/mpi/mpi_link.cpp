// A ProcessLink over MPI. An error of MPI's ends every process, which is MPI's default.
#include <mpi.h>
#include <sys/prctl.h>

#include <chrono>
#include <climits>
#include <cstdlib>
#include <stdexcept>
#include <thread>
#include <vector>

#include "state/process_link.hpp"

namespace pcclab {
namespace {

using namespace std::chrono_literals;

class MpiLink final : public ProcessLink {
public:
    MpiLink() {
        setenv("OMPI_MCA_mpi_yield_when_idle", "0", 0);
        // A short sleep would otherwise take 50 us more.
        prctl(PR_SET_TIMERSLACK, 1000);
        int provided = 0;
        MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
        MPI_Comm_size(MPI_COMM_WORLD, &count_);
        MPI_Comm machine = MPI_COMM_NULL;
        MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
        MPI_Comm_size(machine, &count_here_);
        MPI_Comm_free(&machine);
    }
    MpiLink(MpiLink&&) = delete;
    ~MpiLink() override { MPI_Finalize(); }

    std::uint32_t rank() const override { return static_cast<std::uint32_t>(rank_); }
    std::uint32_t count() const override { return static_cast<std::uint32_t>(count_); }
    std::uint32_t count_here() const override { return static_cast<std::uint32_t>(count_here_); }
    void abort(int status) override { MPI_Abort(MPI_COMM_WORLD, status); }

    /// Each process starts with a different peer, so that they do not all send to one at once.
    void exchange(std::span<const std::string_view> outgoing, std::span<std::string> incoming) override {
        requests_.clear();
        for (int step = 1; step < count_; ++step) send(outgoing, (rank_ + step) % count_);
        for (int step = 1; step < count_; ++step) receive(incoming, (rank_ + count_ - step) % count_);
        wait_until([&](int& is_done) {
            MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &is_done, MPI_STATUSES_IGNORE);
        });
    }

private:
    void send(std::span<const std::string_view> outgoing, int peer) {
        const std::string_view bytes = outgoing[static_cast<std::size_t>(peer)];
        if (bytes.size() > INT_MAX)
            throw std::length_error("a message to another process is over 2 GB: start more processes");
        MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, peer, 0, MPI_COMM_WORLD,
                  &requests_.emplace_back());
    }

    void receive(std::span<std::string> incoming, int peer) {
        MPI_Status status;
        wait_until([&](int& is_there) { MPI_Iprobe(peer, 0, MPI_COMM_WORLD, &is_there, &status); });
        int size = 0;
        MPI_Get_count(&status, MPI_BYTE, &size);
        std::string& bytes = incoming[static_cast<std::size_t>(peer)];
        bytes.resize(static_cast<std::size_t>(size));
        MPI_Irecv(bytes.data(), size, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests_.emplace_back());
    }

    /// MPI's own waits spin or yield. On a core that is shared, either would cost a time slice for each
    /// window.
    template <class Test>
    static void wait_until(Test test) {
        const auto start = std::chrono::steady_clock::now();
        for (int is_done = 0; test(is_done), is_done == 0;) {
            const auto waited = std::chrono::steady_clock::now() - start;
            if (waited > 20us)
                std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(waited / 8, 1ms));
        }
    }

    int rank_ = 0;
    int count_ = 1;
    int count_here_ = 1;
    std::vector<MPI_Request> requests_;
};

}  // namespace
}  // namespace pcclab

extern "C" pcclab::ProcessLink* pcclab_start_mpi() {
    return new pcclab::MpiLink;
}
