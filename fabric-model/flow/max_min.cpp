#include "flow/max_min.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace pcclab::fabric {

MaxMin::MaxMin(const std::vector<double>& capacities) {
    for (const double capacity : capacities) links_.push_back({capacity});
}

MaxMin::Id MaxMin::add(std::span<const LinkLoad> loads, double most_rate) {
    if (free_.empty()) {
        free_.push_back(static_cast<Id>(fluids_.size()));
        fluids_.emplace_back();
    }
    const Id id = free_.back();
    free_.pop_back();
    Fluid& fluid = fluids_[id];
    fluid.loads = loads;
    fluid.rate = 0;
    fluid.alone = INFINITY;
    for (const auto& [link, weight] : loads) {
        if (links_[link].capacity >= fluid.alone * weight) continue;
        fluid.alone = links_[link].capacity / weight;
        fluid.narrowest = link;
    }
    fluid.alone = std::min(fluid.alone, most_rate);
    fluid.places.resize(loads.size());
    for (std::uint32_t load = 0; load < loads.size(); ++load) {
        Link& link = links_[loads[load].link];
        assert((link.users.empty() || link.users.back().fluid != id) && "the loads name each link once");
        fluid.places[load] = static_cast<std::uint32_t>(link.users.size());
        link.users.push_back({id, load});
        link.demand += fluid.alone * loads[load].weight;
    }
    fluid.bottleneck = fluid.narrowest;
    touched_.push_back(id);
    return id;
}

void MaxMin::remove(Id id) {
    Fluid& fluid = fluids_[id];
    for (std::uint32_t load = 0; load < fluid.loads.size(); ++load) {
        Link& link = links_[fluid.loads[load].link];
        if (link.may_fill()) touched_links_.push_back(fluid.loads[load].link);
        const Link::User moved = link.users[fluid.places[load]] = link.users.back();
        fluids_[moved.fluid].places[moved.load] = fluid.places[load];
        link.users.pop_back();
        link.demand = link.users.empty() ? 0 : link.demand - fluid.alone * fluid.loads[load].weight;
    }
    fluid.loads = {};
    free_.push_back(id);
}

void MaxMin::reach(Id id) {
    Fluid& fluid = fluids_[id];
    if (fluid.visit == visit_ || fluid.loads.empty()) return;
    fluid.visit = visit_;
    fluid.is_rising = true;
    reached_.push_back(id);
}

void MaxMin::reach_link(std::uint32_t index) {
    Link& link = links_[index];
    link.visit = visit_;
    link.spare = link.capacity;
    link.rising_weight = 0;
    link.users_when_solved = 0;
    for (const auto& [id, load] : link.users) {
        link.rising_weight += fluids_[id].loads[load].weight;
        reach(id);
    }
    if (link.may_fill()) reached_links_.push_back(index);
}

void MaxMin::find_affected() {
    ++visit_;
    reached_.clear();
    reached_links_.clear();
    for (const Id id : touched_) reach(id);
    for (const std::uint32_t link : touched_links_) {
        if (links_[link].visit != visit_) reach_link(link);
    }
    touched_.clear();
    touched_links_.clear();
    for (std::size_t next = 0; next < reached_.size(); ++next) {
        for (const LinkLoad& load : fluids_[reached_[next]].loads) {
            if (links_[load.link].visit != visit_ && links_[load.link].may_fill()) reach_link(load.link);
        }
    }
}

void MaxMin::fix_rate(Id id, double level, std::uint32_t link) {
    Fluid& fluid = fluids_[id];
    if (!fluid.is_rising) return;
    fluid.is_rising = false;
    fluid.rate = level;
    fluid.bottleneck = link;
    if (reached_links_.empty()) return;
    for (const auto& [index, weight] : fluid.loads) {
        links_[index].spare -= level * weight;
        links_[index].rising_weight -= weight;
        links_[index].last_load = level * weight;
    }
}

std::span<const MaxMin::Id> MaxMin::solve() {
    find_affected();
    limits_.clear();
    for (const Id id : reached_) {
        if (reached_links_.empty()) {
            fix_rate(id, fluids_[id].alone, fluids_[id].narrowest);
        } else {
            limits_.push_back({fluids_[id].alone, id, false});
        }
    }
    for (const std::uint32_t link : reached_links_)
        limits_.push_back({links_[link].spare / links_[link].rising_weight, link, true});
    std::ranges::make_heap(limits_, std::greater{});
    while (!limits_.empty()) {
        std::ranges::pop_heap(limits_, std::greater{});
        const Limit limit = limits_.back();
        limits_.pop_back();
        if (!limit.is_link) {
            fix_rate(limit.index, limit.level, fluids_[limit.index].narrowest);
            continue;
        }
        const Link& link = links_[limit.index];
        if (std::ranges::none_of(link.users,
                                 [&](const Link::User& user) { return fluids_[user.fluid].is_rising; }))
            continue;
        // A link's level only rises as other rates are fixed, so it is brought up to date when its turn
        // comes.
        if (const double level = link.spare / link.rising_weight; level > limit.level * (1 + 1e-12)) {
            limits_.push_back({level, limit.index, true});
            std::ranges::push_heap(limits_, std::greater{});
            continue;
        }
        for (const Link::User& user : link.users) fix_rate(user.fluid, limit.level, limit.index);
    }
    for (const std::uint32_t index : reached_links_) {
        Link& link = links_[index];
        link.offer = std::max(link.last_load, link.spare);
        link.users_when_solved = link.users.size();
    }
    return reached_;
}

double MaxMin::guess_rate(Id id) const {
    const Fluid& fluid = fluids_[id];
    double rate = fluid.alone;
    for (const auto& [index, weight] : fluid.loads) {
        const Link& link = links_[index];
        if (!link.may_fill()) continue;
        const double shared =
            std::max(link.capacity, link.offer * static_cast<double>(link.users_when_solved));
        rate = std::min(rate, shared / static_cast<double>(link.users.size()) / weight);
    }
    return rate;
}

}  // namespace pcclab::fabric
