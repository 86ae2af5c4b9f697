// A rank's reliable QPs on one port, with one completion queue and one memory region. This is all that the
// rest knows of libibverbs.
#pragma once

#include <functional>
#include <memory>
#include <stdexcept>

#include "backend/testbed/card/rdma_port.hpp"
#include "backend/testbed/verbs/payload_memory.hpp"

namespace pcclab {

/// A post or a completion failed.
class VerbsFailure : public std::runtime_error {
public:
    VerbsFailure(const std::string& text, std::optional<HostId> other)
        : std::runtime_error(text), peer(other) {}

    /// The rank at the QP's other end.
    std::optional<HostId> peer;
};

struct WriteRequest {
    /// In this rank's memory, and from the peer's landing.
    std::size_t source = 0;
    std::size_t target = 0;
    Bytes length;
    /// With one, the peer hears of the write.
    std::optional<std::uint32_t> immediate;
};

struct WorkDone {
    std::uint32_t qp;
    /// A write with immediate data has arrived, and that is `value`. Otherwise it is what signal_last was
    /// given.
    bool is_arrival;
    std::uint32_t value;
};

/// What the ranks of a run agree on.
struct QpTerms {
    Bytes mtu;
    /// rdma_cm turns away a caller without it.
    std::uint64_t token = 0;
};

class QueuePairs {
public:
    /// Opens the port. Under native control it will connect through rdma_cm. Throws InputError, as do create
    /// and connect.
    QueuePairs(const ChosenPort& port, const TestbedChoice& choice);
    ~QueuePairs();

    Bytes active_mtu() const;
    /// Both must outlive this. Returns what to tell each peer.
    PeerAddresses create(std::span<const LaidQp> qps, const PayloadMemory& memory);
    /// `go_on` is asked while it waits for the peers.
    void connect(const PeerAddresses& peers, const QpTerms& terms, const std::function<bool()>& go_on);

    /// How many requests a QP may have that no completion has covered yet.
    std::uint32_t depth() const;
    std::uint32_t number(std::uint32_t qp) const;

    /// One QP's requests are gathered, and then posted in one call. None is signaled unless it is asked for.
    void add(std::uint32_t qp, const WriteRequest& request);
    void signal_last(std::uint32_t qp, std::uint32_t value);
    /// Both throw VerbsFailure.
    void post(std::uint32_t qp);
    std::span<const WorkDone> poll();

    /// Sleeps until there may be a completion, `also` is readable, or the time is up. The first call after a
    /// completion returns at once, so that the caller polls again. True if `also` is readable.
    bool sleep(Time longest, int also);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace pcclab
