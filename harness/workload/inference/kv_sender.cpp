#include "workload/inference/kv_sender.hpp"

namespace pcclab {

KvSender::KvSender(const Messenger& messenger, const Replica& replica, const Replica::Worker& worker,
                   Listener& listener)
    : plan_(messenger.plan()),
      transport_(messenger.transport()),
      id_(transport_.add_waiter(*this)),
      replica_(replica),
      worker_(worker),
      listener_(listener),
      layout_(plan_.config().kv_layout()) {}

void KvSender::send(const KvPart& part, std::uint32_t first, std::uint32_t end) {
    const std::vector<ModelLayer>& layers = plan_.config().model.layers;
    const Replica& target = plan_.replicas()[part.target.replica];
    Transfer& transfer = transfers_.try_emplace(part.request, Transfer{{part.request}}).first->second;
    transfer.sent.last_write = {};
    for (std::uint32_t layer = first; layer < end;) {
        // The layers that go to one stage make one write.
        const std::uint32_t stage = target.pool->stage_of(layer, layers.size());
        Bytes head;
        for (; layer < std::min(end, target.pool->first_layer(stage + 1, layers.size())); ++layer)
            head += layout_.head_size(layers[layer], part.from, part.until, part.prompt);
        for (const KvLayout::Route& route : plan_.kv_routes()) {
            const std::uint32_t place = part.group * replica_.pool->tp + route.from;
            if (head == Bytes{} || place < worker_.first_place || place >= worker_.end_place) continue;
            write(transfer,
                  {replica_.host(worker_.stage, place),
                   target.host(stage, part.target.group * target.pool->tp + route.to)},
                  head * route.heads);
        }
    }
}

void KvSender::write(Transfer& transfer, HostPair ends, Bytes size) {
    // Mooncake's transfer engine keeps this many writes outstanding on a QP.
    constexpr std::uint32_t slices_on_qp = 256;
    const auto [entry, added] = link_index_.try_emplace(ends, links_.size());
    if (added) {
        const Connection connection = ServingPlan::stream(*plan_.kv_group(), ends.from, ends.to);
        links_.push_back({.handle = transport_.open_send(connection, {id_, entry->second}),
                          .most_slices = slices_on_qp * connection.qps});
    }
    ++transfer.writes;
    transfer.sent.bytes += size;
    transfer.sent.last_write = std::max(transfer.sent.last_write, size);
    links_[entry->second].writes.push_back({transfer.sent.request, size});
    post_slices(links_[entry->second]);
}

void KvSender::post_slices(Link& link) {
    for (; link.posted < link.writes.size() && link.slices < link.most_slices; ++link.slices) {
        Write& next = link.writes[link.posted];
        const Bytes slice = std::min(next.unposted, transport_.largest_message(link.handle));
        ++next.unacknowledged;
        if ((next.unposted -= slice) == Bytes{}) ++link.posted;
        transport_.post_send(link.handle, slice);
    }
}

void KvSender::resume(std::uint32_t token) {
    Link& link = links_[token];
    --link.slices;
    post_slices(link);
    Write& oldest = link.writes.front();
    if (--oldest.unacknowledged != 0 || oldest.unposted != Bytes{}) return;
    const std::uint32_t request = oldest.request;
    link.writes.pop_front();
    --link.posted;
    --transfers_.at(request).writes;
    report_if_done(request);
}

void KvSender::seal(std::uint32_t request) {
    transfers_.at(request).is_sealed = true;
    report_if_done(request);
}

void KvSender::report_if_done(std::uint32_t request) {
    const auto found = transfers_.find(request);
    if (found->second.is_sealed && found->second.writes == 0)
        listener_.on_kv_sent(transfers_.extract(found).mapped().sent);
}

}  // namespace pcclab
