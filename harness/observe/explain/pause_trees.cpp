#include "observe/explain/pause_trees.hpp"

#include <nlohmann/json.hpp>
#include <set>

namespace pcclab {
namespace {

using fabric::PortId;

class PauseForest {
public:
    PauseForest(const fabric::Wiring& wiring, PortSampler& ports) : wiring_(wiring), ports_(ports) {
        std::vector<PortId> open = ports.paused_ports();
        std::set<PortId> known{open.begin(), open.end()};
        while (!open.empty()) {
            const PortId port = open.back();
            open.pop_back();
            const Delay link = ports.next_in_pause_chain(port);
            paused_by_[link].insert(port);
            if (!ports.passes_pause_on(link)) {
                roots_.insert(link);
            } else if (known.insert(link.port).second) {
                open.push_back(link.port);
            }
        }
    }

    Json trees() {
        std::vector<Json> trees;
        for (const Delay& root : roots_)
            trees.push_back(tree_from(root, root.kind == DelayKind::pause_storm ? "storm" : "queue"));
        // What no root reaches waits in a cycle, or behind one.
        while (!paused_by_.empty()) {
            const Delay on_cycle = ports_.source_of_pause(*paused_by_.begin()->second.begin());
            trees.push_back(tree_from(
                paused_by_.contains(on_cycle) ? on_cycle : Delay{paused_by_.begin()->first}, "cycle"));
        }
        std::ranges::stable_sort(trees, std::greater{},
                                 [](const Json& tree) { return tree.value("paused_ports", 0); });
        return trees;
    }

private:
    Json tree_from(const Delay& root, const char* kind) {
        std::size_t count = 0;
        Json pauses = take_children(root, count);
        return {{"port", wiring_.name_of(root.port)},
                {"kind", kind},
                {"queue_bytes", ports_.queued(root.port).count()},
                {"paused_ports", count},
                {"pauses", std::move(pauses)}};
    }

    // NOLINTNEXTLINE(misc-no-recursion): as deep as a chain of pauses is long
    Json take_children(const Delay& link, std::size_t& count) {
        Json children = Json::array();
        const auto entry = paused_by_.extract(link);
        if (entry.empty()) return children;
        for (const PortId port : entry.mapped()) {
            ++count;
            children.push_back({{"port", wiring_.name_of(port)},
                                {"paused", ports_.paused(port)},
                                {"queue_bytes", ports_.queued(port).count()},
                                {"pauses", take_children({DelayKind::pause, port}, count)}});
        }
        return children;
    }

    const fabric::Wiring& wiring_;
    PortSampler& ports_;
    std::set<Delay> roots_;
    std::map<Delay, std::set<PortId>> paused_by_;
};

}  // namespace

Json pause_trees(const fabric::Wiring& wiring, PortSampler& ports) {
    return PauseForest{wiring, ports}.trees();
}

}  // namespace pcclab
