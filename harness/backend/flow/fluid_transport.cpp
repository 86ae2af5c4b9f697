#include "backend/flow/fluid_transport.hpp"

#include <stdexcept>

namespace pcclab {

/// One collective: it gathers its ranks, pours its phases one after another, and lets the ranks go.
class FluidTransport::Gathering final : Waiter {
public:
    Gathering(FluidTransport& transport, const Collective& collective)
        : network_(transport.network_),
          collective_(collective),
          root_(collective.group->hosts()[collective.root]),
          slowest_{collective.group->hosts()[0], collective.group->hosts()[1]} {
        if (const auto& table = transport.scenario_.bus_bandwidths) {
            if (const auto rate = table->find(collective.parallelism, collective.operation)) {
                fixed_time_ = from_seconds(std::min(
                    to_seconds(latest_time), collective.size.bits() *
                                                 bus_factor(collective.operation, collective.group->size()) /
                                                 static_cast<double>(rate->bps())));
                return;
            }
        }
        for (Phase& phase : phases_of(collective)) {
            pours_.push_back(
                &transport.pours_.emplace_back(FluidNetwork::FluidFlow{std::move(phase), collective.job}));
        }
    }

    void join(HostId host, Callback done) {
        joined_.push_back({host, done});
        // A receiver that is early has sent its clear-to-send already.
        if (collective_.operation != Operation::send || host != root_) receiver_ready_ = network_.now();
        if (joined_.size() < collective_.group->size()) return;
        next_ = 0;
        if (pours_.empty()) {
            network_.wake_at(network_.now() + fixed_time_, {this, over});
        } else {
            begin_phase();
        }
    }

    HostPair slowest() const { return slowest_; }

private:
    enum Stage : std::uint8_t { cleared, drained, acknowledged, over };

    void begin_phase() {
        const Time clear = receiver_ready_ + network_.imprint(*pours_[next_]).back;
        if (clear > network_.now()) {
            network_.wake_at(clear, {this, cleared});
        } else {
            pour();
        }
    }

    void pour() {
        started_ = network_.now();
        network_.start(*pours_[next_], {this, drained});
    }

    void resume(std::uint32_t token) override {
        if (token == cleared) {
            pour();
        } else if (token == drained) {
            end_phase();
        } else if (token == acknowledged) {
            receiver_ready_ = network_.now();
            begin_phase();
        } else {
            // A rank may join again before the next has left.
            std::swap(joined_, leaving_);
            for (const Member& member : leaving_) member.done();
            leaving_.clear();
        }
    }

    void end_phase() {
        FluidNetwork::FluidFlow& pour = *pours_[next_];
        const LinkLoads& print = pour.imprint;
        const Time arrived = std::max(network_.now() + print.fill, started_ + print.chain);
        pour.last_end = arrived + print.back;
        if (next_ == 0 || arrived - started_ > longest_) {
            longest_ = arrived - started_;
            slowest_ = pour.slowest;
        }
        if (++next_ < pours_.size()) {
            network_.wake_at(pour.last_end, {this, acknowledged});
        } else if (collective_.operation == Operation::send) {
            for (const Member& member : joined_)
                network_.wake_at(member.host == root_ ? pour.last_end : arrived, member.done);
            joined_.clear();
        } else {
            network_.wake_at(pour.last_end, {this, over});
        }
    }

    struct Member {
        HostId host;
        Callback done;
    };

    FluidNetwork& network_;
    const Collective& collective_;
    HostId root_;
    std::vector<FluidNetwork::FluidFlow*> pours_;
    /// Its time where there are no pours.
    Time fixed_time_{};
    std::vector<Member> joined_;
    std::vector<Member> leaving_;
    std::size_t next_ = 0;
    Time receiver_ready_{};
    Time started_{};
    Time longest_{};
    HostPair slowest_;
};

FluidTransport::FluidTransport(const Scenario& scenario, FluidNetwork& network)
    : scenario_(scenario), network_(network), gatherings_(scenario.jobs.size()) {}

FluidTransport::~FluidTransport() = default;

Transport::Handle FluidTransport::open_send(const Connection& connection, Callback done) {
    const Depth depth = stays_in_server(scenario_.topology(), connection) ? Depth{0, 1} : Depth{1, 0};
    sendings_.emplace_back(
        network_, pours_.emplace_back(FluidNetwork::FluidFlow{{{{connection}}, depth}, connection.job}),
        done);
    return static_cast<Handle>(sendings_.size() - 1);
}

void FluidTransport::post_send(Handle handle, Bytes size) {
    Sending& sending = sendings_[handle];
    sending.pour.phase.transfers[0].size = size;
    network_.start(sending.pour, {&sending});
}

void FluidTransport::close(Handle handle) {
    network_.stop(sendings_[handle].pour);
}

Transport::Handle FluidTransport::open_receive(const Connection& /*connection*/, Callback /*done*/) {
    throw std::logic_error("the flow back end was asked for a two-sided connection");
}

void FluidTransport::post_receive(Handle /*handle*/, Bytes /*size*/) {
    throw std::logic_error("the flow back end was asked for a receive");
}

bool FluidTransport::join(const Collective& collective, HostId host, Callback done) {
    std::vector<std::unique_ptr<Gathering>>& known = gatherings_[collective.job];
    if (collective.id >= known.size()) known.resize(collective.id + 1);
    if (!known[collective.id]) known[collective.id] = std::make_unique<Gathering>(*this, collective);
    ++joins_;
    known[collective.id]->join(host, done);
    return true;
}

HostPair FluidTransport::slowest_transfer(const Collective& collective) const {
    return gatherings_[collective.job][collective.id]->slowest();
}

}  // namespace pcclab
