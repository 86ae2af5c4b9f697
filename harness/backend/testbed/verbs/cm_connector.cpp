#include "backend/testbed/verbs/cm_connector.hpp"

#include <fmt/core.h>
#include <net/if.h>
#include <poll.h>

#include "system/machine.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

constexpr std::string_view cm_cure =
    "load rdma_ucm, and check that the ranks' RoCE addresses reach each other";

/// What a call carries.
struct CmPrivateData {
    std::uint64_t token;
    HostId rank;
    std::uint32_t ordinal;
};

union CmAddress {
    /// `port` is in network order.
    CmAddress(const PortGid& gid, std::uint16_t port) : v6{} {
        if (gid.is_ipv4()) {
            v4 = {.sin_family = AF_INET, .sin_port = port};
            std::memcpy(&v4.sin_addr, &gid.bytes[12], sizeof v4.sin_addr);
        } else {
            v6 = {.sin6_family = AF_INET6,
                  .sin6_port = port,
                  .sin6_scope_id = gid.is_link_local() ? if_nametoindex(gid.interface.c_str()) : 0};
            std::memcpy(&v6.sin6_addr, gid.bytes.data(), sizeof v6.sin6_addr);
        }
    }

    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
};

}  // namespace

/// One round of connecting. Calls and answers are interleaved, since every rank does both.
class CmConnector::Calls {
public:
    Calls(CmConnector& owner, HostId rank, std::span<const Wanted> wanted, const PeerAddresses& peers,
          std::uint64_t token, const QpMaker& make)
        : owner_(owner), rank_(rank), wanted_(wanted), peers_(peers), token_(token), make_(make) {
        owner.ids_.resize(wanted.size());
        for (std::uint32_t index = 0; index < wanted.size(); ++index) {
            if (!wanted[index].calls) expected_[{wanted[index].peer, wanted[index].ordinal}] = index;
        }
    }

    std::size_t left() const { return wanted_.size() - established_; }

    void call_more() {
        // More at once would overrun the peers' queues of management packets.
        constexpr std::size_t most_at_once = 16;
        for (; next_ < wanted_.size() && calling_ < most_at_once; ++next_) {
            if (wanted_[next_].calls) call(next_);
        }
    }

    void take_event() {
        rdma_cm_event* event = nullptr;
        if (rdma_get_cm_event(owner_.events_.get(), &event) != 0) fail_verb("hear from rdma_cm", cm_cure);
        // An id cannot be destroyed until its event is acknowledged.
        Id stranger;
        const VerbsHandle<rdma_cm_event, rdma_ack_cm_event> held{event};
        if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
            stranger = answer(Id{event->id}, event->param.conn);
        } else if (event->id->context != nullptr) {
            advance(static_cast<std::uint32_t>(static_cast<Id*>(event->id->context) - owner_.ids_.data()),
                    *event);
        }
    }

private:
    int patience_ms() const { return milliseconds_until(deadline_in(owner_.timeout_)); }

    void check(int status, std::uint32_t index) const {
        if (status != 0)
            fail_verb(fmt::format("connect to rank {} through rdma_cm", wanted_[index].peer), cm_cure);
    }

    void adopt(std::uint32_t index, rdma_cm_id* id) {
        owner_.ids_[index].reset(id);
        id->context = &owner_.ids_[index];
        check(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &owner_.ack_timeout_, 1),
              index);
    }

    void call(std::uint32_t index) {
        const PeerAddress& peer = peers_.at(wanted_[index].peer);
        CmAddress from{owner_.gid_, 0};
        CmAddress to{{.bytes = peer.gid, .interface = owner_.gid_.interface}, peer.cm_port};
        std::uint8_t traffic_class = wanted_[index].traffic_class;
        rdma_cm_id* id = nullptr;
        check(rdma_create_id(owner_.events_.get(), &id, nullptr, RDMA_PS_TCP), index);
        adopt(index, id);
        check(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &traffic_class, 1), index);
        check(rdma_resolve_addr(id, &from.any, &to.any, patience_ms()), index);
        ++calling_;
    }

    /// Returns the id if the caller is none of ours.
    Id answer(Id id, const rdma_conn_param& request) {
        CmPrivateData card{};
        if (request.private_data_len >= sizeof card) std::memcpy(&card, request.private_data, sizeof card);
        const auto found = expected_.find({card.rank, card.ordinal});
        if (card.token != token_ || found == expected_.end()) {
            rdma_reject(id.get(), nullptr, 0);
            return id;
        }
        const std::uint32_t index = expected_.extract(found).mapped();
        adopt(index, id.release());
        make_(index, owner_.ids_[index].get());
        rdma_conn_param terms{.rnr_retry_count = endless_rnr_retries};
        check(rdma_accept(owner_.ids_[index].get(), &terms), index);
        return nullptr;
    }

    void advance(std::uint32_t index, const rdma_cm_event& event) {
        if (event.event == RDMA_CM_EVENT_ADDR_RESOLVED) {
            check(rdma_resolve_route(event.id, patience_ms()), index);
        } else if (event.event == RDMA_CM_EVENT_ROUTE_RESOLVED) {
            make_(index, event.id);
            const CmPrivateData card{token_, rank_, wanted_[index].ordinal};
            rdma_conn_param terms{.private_data = &card,
                                  .private_data_len = sizeof card,
                                  .retry_count = owner_.retries_,
                                  .rnr_retry_count = endless_rnr_retries};
            check(rdma_connect(event.id, &terms), index);
        } else if (event.event == RDMA_CM_EVENT_ESTABLISHED) {
            ++established_;
            calling_ -= std::size_t{wanted_[index].calls};
        } else {
            throw InputError({},
                             fmt::format("connecting to rank {} ended in {} (status {})", wanted_[index].peer,
                                         rdma_event_str(event.event), event.status),
                             cm_cure);
        }
    }

    CmConnector& owner_;
    HostId rank_;
    std::span<const Wanted> wanted_;
    const PeerAddresses& peers_;
    std::uint64_t token_;
    const QpMaker& make_;
    std::map<std::pair<HostId, std::uint32_t>, std::uint32_t> expected_;
    std::uint32_t next_ = 0;
    std::size_t calling_ = 0;
    std::size_t established_ = 0;
};

CmConnector::CmConnector(const ChosenPort& port, const TestbedChoice& choice)
    : gid_(port.gid),
      timeout_(choice.timeout),
      ack_timeout_(static_cast<std::uint8_t>(choice.ack_timeout)),
      retries_(static_cast<std::uint8_t>(choice.retries)),
      events_(rdma_create_event_channel()) {
    rdma_cm_id* id = nullptr;
    if (!events_ || rdma_create_id(events_.get(), &id, nullptr, RDMA_PS_TCP) != 0)
        fail_verb("open rdma_cm", cm_cure);
    listener_.reset(id);
    constexpr int backlog = 1024;
    if (CmAddress own{gid_, 0}; rdma_bind_addr(id, &own.any) != 0 || rdma_listen(id, backlog) != 0) {
        fail_verb("listen with rdma_cm on " + gid_.text(), cm_cure);
    }
    if (id->verbs == nullptr || port.port.device != ibv_get_device_name(id->verbs->device)) {
        throw InputError(
            {},
            fmt::format("rdma_cm does not take {} to be the address of {}", gid_.text(), port.port.device),
            "give each device an address of its own");
    }
}

void CmConnector::connect(HostId rank, std::span<const Wanted> wanted, const PeerAddresses& peers,
                          std::uint64_t token, const QpMaker& make, const std::function<bool()>& go_on) {
    Calls calls{*this, rank, wanted, peers, token, make};
    const SteadyClock::time_point deadline = deadline_in(timeout_);
    while (calls.left() != 0) {
        calls.call_more();
        if (pollfd wait{events_->fd, POLLIN}; poll(&wait, 1, 100) == 1) calls.take_event();
        if (SteadyClock::now() < deadline && go_on()) continue;
        throw InputError(
            {},
            fmt::format("{} QPs did not connect through rdma_cm in {}", calls.left(), rounded_text(timeout_)),
            cm_cure);
    }
}

}  // namespace pcclab
