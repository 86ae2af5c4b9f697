#include "backend/hybrid/link_sharing.hpp"

namespace pcclab {
namespace {

/// A demand above this is more than a link carries. The margin is for rounding.
constexpr double full_demand = 1.001;

}  // namespace

/// A link that could carry all its users is contended too if it has ever been paused, since a pause holds up
/// every one of them.
bool LinkSharing::is_contended(fabric::PortId port) const {
    const Link& link = links_[port];
    return link.users() > 1 && (link.demand > full_demand || fabric_.port(port).pauses() != 0);
}

void LinkSharing::note_change(fabric::PortId port, Time now) {
    Link& link = links_[port];
    if (link.users() > 1) link.shared_change = now;
    if (is_contended(port)) link.contended_change = now;
}

void LinkSharing::add(ActivityRun& run, Time now) {
    run.placed = now;
    run.places.clear();
    run.places.reserve(run.activity.use->links.size());
    for (const LinkUse::OnLink& own : run.activity.use->links) {
        Link& link = links_[own.port];
        std::vector<Link::User>& users = link.list_for(run);
        users.push_back({&run, static_cast<std::uint32_t>(run.places.size())});
        run.places.push_back({static_cast<std::uint32_t>(users.size() - 1), link.overload.at(now)});
        link.demand += own.demand;
        link.load += own.load;
        link.qps += own.qps;
        link.update_overload(now);
        note_change(own.port, now);
    }
}

void LinkSharing::remove(ActivityRun& run, Time now) {
    std::size_t index = 0;
    for (const LinkUse::OnLink& own : run.activity.use->links) {
        note_change(own.port, now);
        Link& link = links_[own.port];
        std::vector<Link::User>& users = link.list_for(run);
        const std::uint32_t place = run.places[index++].index;
        const Link::User moved = users[place] = users.back();
        moved.run->places[moved.index].index = place;
        users.pop_back();
        // An empty link starts from exactly 0, so that rounding does not build up.
        const bool is_empty = link.users() == 0;
        link.demand = is_empty ? 0 : link.demand - own.demand;
        link.load = is_empty ? 0 : link.load - own.load;
        link.qps = is_empty ? 0 : link.qps - own.qps;
        link.update_overload(now);
    }
}

double LinkSharing::share_of(const ActivityRun& run) const {
    double least = 1;
    for (const LinkUse::OnLink& own : run.activity.use->links) {
        const Link& link = links_[own.port];
        if (link.users() == 1) continue;
        const double left_by_others = 1 - (link.load - own.load);
        least = std::min(least, std::max(own.qps / link.qps, left_by_others) / own.load);
    }
    return least;
}

double LinkSharing::overload_of(const ActivityRun& run, std::size_t link, Time now) const {
    const StepIntegral& overload = links_[run.activity.use->links[link].port].overload;
    if (now <= run.placed) return overload.rate;
    return (overload.at(now) - run.places[link].overload_s) / to_seconds(now - run.placed);
}

void LinkSharing::begin_search(std::span<ActivityRun* const> known) {
    ++mark_;
    for (ActivityRun* run : known) run->mark = mark_;
}

void LinkSharing::add_neighbours(const ActivityRun& run, std::vector<ActivityRun*>& found) {
    for (const LinkUse::OnLink& own : run.activity.use->links) {
        Link& link = links_[own.port];
        if (std::exchange(link.mark, mark_) == mark_ || !is_contended(own.port)) continue;
        for (const Link::User& user : link.collectives) {
            if (std::exchange(user.run->mark, mark_) != mark_) found.push_back(user.run);
        }
    }
}

std::vector<ActivityRun*> LinkSharing::neighbours_of(ActivityRun& run) {
    std::vector<ActivityRun*> found;
    begin_search(std::array{&run});
    add_neighbours(run, found);
    return found;
}

bool LinkSharing::is_congested(const ActivityRun& run) const {
    return std::ranges::any_of(run.activity.use->links, [&](const LinkUse::OnLink& own) {
        return links_[own.port].demand > full_demand || is_contended(own.port);
    });
}

bool LinkSharing::meets_flow(const ActivityRun& run) const {
    return std::ranges::any_of(run.activity.use->links, [&](const LinkUse::OnLink& own) {
        return !links_[own.port].flows.empty() && is_contended(own.port);
    });
}

bool LinkSharing::would_meet_need(const LinkUse& use) const {
    return std::ranges::any_of(use.links, [&](const LinkUse::OnLink& own) {
        const Link& link = links_[own.port];
        return link.demand + own.demand > full_demand &&
               std::ranges::any_of(link.collectives,
                                   [](const Link::User& user) { return user.run->is_needed; });
    });
}

std::vector<ActivityRun*> LinkSharing::partition_of(ActivityRun& run,
                                                    const std::function<bool(const ActivityRun&)>& admits) {
    std::vector<ActivityRun*> members{&run};
    begin_search(members);
    const auto admit_all = [&](const std::vector<Link::User>& users) {
        return std::ranges::all_of(users, [&](const Link::User& user) {
            if (std::exchange(user.run->mark, mark_) == mark_) return true;
            members.push_back(user.run);
            return admits(*user.run);
        });
    };
    for (std::size_t next = 0; next < members.size(); ++next) {
        for (const LinkUse::OnLink& own : members[next]->activity.use->links) {
            Link& link = links_[own.port];
            if (std::exchange(link.mark, mark_) == mark_ || !is_contended(own.port)) continue;
            if (!admit_all(link.collectives) || !admit_all(link.flows)) return {};
        }
    }
    return members;
}

bool LinkSharing::changed_after(const ActivityRun& run, Time time) const {
    return std::ranges::any_of(run.activity.use->links, [&](const LinkUse::OnLink& own) {
        return links_[own.port].contended_change > time;
    });
}

std::vector<double> LinkSharing::parts_by_load(const ActivityRun& run) const {
    std::vector<double> parts;
    for (const LinkUse::OnLink& own : run.activity.use->links) {
        // The users of a link that is not contended need not have been on packets meanwhile.
        const bool is_known = links_[own.port].users() == 1 || is_contended(own.port);
        parts.push_back(is_known ? own.load / links_[own.port].load : -1);
    }
    return parts;
}

std::vector<double> LinkSharing::parts_if_alone(const ActivityRun& run) const {
    std::vector<double> parts;
    for (const LinkUse::OnLink& own : run.activity.use->links)
        parts.push_back(links_[own.port].users() == 1 && links_[own.port].shared_change < run.start ? 1 : -1);
    return parts;
}

void LinkSharing::set_suspended(ActivityRun& run, bool is_suspended) {
    run.is_suspended = is_suspended;
    for (const LinkUse::OnLink& own : run.activity.use->links) {
        std::uint32_t& count = links_[own.port].suspended;
        count = is_suspended ? count + 1 : count - 1;
    }
}

std::vector<const ActivityRun*> LinkSharing::suspended_beside(const ActivityRun& run) const {
    std::vector<const ActivityRun*> found;
    for (const LinkUse::OnLink& own : run.activity.use->links) {
        const Link& link = links_[own.port];
        if (link.suspended == 0 || !is_contended(own.port)) continue;
        for (const std::vector<Link::User>* users : {&link.collectives, &link.flows}) {
            for (const Link::User& user : *users) found.push_back(user.run);
        }
    }
    return found;
}

}  // namespace pcclab
