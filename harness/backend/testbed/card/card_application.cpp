#include "backend/testbed/card/card_application.hpp"

#include <nlohmann/json.hpp>
#include <thread>
#include <utility>

#include "system/machine.hpp"

namespace pcclab {

CardApplication::CardApplication(const Scenario& scenario, RdmaPort port, bool is_dry_run)
    : port_(std::move(port)) {
    if (!is_dry_run) settings_.emplace(port_, 2s);
    plan_ = plan_card_changes(scenario, 0, port_);
}

Json CardApplication::to_json() const {
    Json changes = Json::array();
    for (const CardChange& change : plan_.changes)
        changes.push_back({{"name", change.setting.name}, {"old", change.old}, {"new", change.wanted}});
    return {{"host", machine_name()},
            {"device", port_.device},
            {"port", port_.number},
            {"changes", changes},
            {"caveats", plan_.caveats}};
}

void CardApplication::keep() {
    catch_interrupts();
    settings_.value().apply(plan_.changes);
    settings_->keep();
}

int CardApplication::hold_during(const std::vector<std::string>& command, int output,
                                 const std::function<void()>& applied) {
    catch_interrupts();
    settings_.value().apply(plan_.changes);
    applied();
    int status = 0;
    if (command.empty()) {
        while (!interrupted()) std::this_thread::sleep_for(50ms);
    } else {
        ChildProcess child{command, {.output = output}};
        for (bool has_passed_on = false; !child.status(); std::this_thread::sleep_for(10ms)) {
            if (interrupted() && !std::exchange(has_passed_on, true)) child.interrupt();
        }
        status = *child.status();
    }
    settings_->restore();
    return status;
}

}  // namespace pcclab
