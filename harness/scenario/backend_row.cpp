#include "scenario/backend_row.hpp"

#include <algorithm>

#include "document/section.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

std::string controller_name(const Scenario& scenario) {
    const auto controller = scenario.backend->controller;
    return controller != nullptr ? controller(scenario) : scenario.firmware[0]->file().name;
}

std::optional<Limitation> why_no_firmware(const Scenario& scenario) {
    const auto why = scenario.backend->why_no_firmware;
    return why != nullptr ? why(scenario) : std::nullopt;
}

bool uses_rtl_core(const Scenario& scenario) {
    return scenario.core.kind != CoreChoice::Kind::fast;
}

void check_backend_models(Section& top, Scenario& scenario) {
    const Backend& backend = *scenario.backend;
    for (const fabric::Fault& fault : scenario.faults) {
        if (backend.faults && std::ranges::count(*backend.faults, fault.kind) == 0)
            top.fail("fault", backend.other_faults.problem, backend.other_faults.cure);
    }
    for (const auto& [refused_key, is_used, limitation] : backend.unmodelled) {
        if (!is_used(scenario)) continue;
        if (!refused_key.empty()) top.fail(refused_key, limitation.problem, limitation.cure);
        scenario.warnings.push_back(limitation.problem + "; " + limitation.cure);
    }
}

}  // namespace pcclab
