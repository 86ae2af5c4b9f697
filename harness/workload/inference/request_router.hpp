// Takes requests as they arrive, and gives each to its replicas.
#pragma once

#include "workload/inference/serving_messages.hpp"

namespace pcclab {

class RequestRouter final : Waiter {
public:
    /// `finished` is notified when the router has heard of every request's last token.
    RequestRouter(const Messenger& messenger, Callback finished);
    RequestRouter(RequestRouter&&) = delete;

    void take(const RequestProgress& progress);

    const std::vector<RequestRecord>& records() const { return records_; }
    /// Returns the time of the last token, or `never` if more are to come.
    Time finish() const { return ended_ == plan_.config().load.count ? last_token_ : never; }

    void list_state(auto& state) {
        state(source_, next_, records_, turns_, ended_, last_token_);
        state.each(loads_);
    }

private:
    /// The next request has arrived.
    void resume(std::uint32_t token) override;
    void await_next();
    std::uint32_t choose_replica(std::size_t pool);
    /// Returns what a request adds to the load of its prefill replica until its first token.
    std::int64_t prefill_load(const RequestRecord& record) const;

    const Messenger& messenger_;
    const ServingPlan& plan_;
    WaiterId id_;
    Callback finished_;
    RequestSource source_;
    std::optional<Request> next_;
    std::vector<RequestRecord> records_;
    /// As far as the router knows, each replica of a prefill pool has this many tokens to prefill, and any
    /// other this many requests.
    std::vector<std::int64_t> loads_;
    /// The search in each pool begins at this replica of it.
    std::array<std::uint32_t, 2> turns_{};
    std::uint32_t ended_ = 0;
    Time last_token_{};
};

}  // namespace pcclab
