#include "scenario/scenario.hpp"

#include <algorithm>

namespace pcclab {

Time Scenario::origin() const {
    Time first = never;
    for (const auto& job : jobs) first = std::min(first, job->header().start);
    return first;
}

fabric::FirmwareSource Scenario::firmware_source() const {
    return [choices = firmware, of_host = firmware_of_host](HostId host, std::span<const Rate> ports) {
        return choices[of_host[host]]->started(ports);
    };
}

Time Scenario::last_endless_flow() const {
    Time last{};
    for (const auto& job : jobs) {
        for (const Flow& flow : job->flows()) {
            if (flow.size == Flow::endless) {
                last = std::max(last, flow.until == never ? never : job->header().start + flow.until);
            }
        }
    }
    return last;
}

}  // namespace pcclab
