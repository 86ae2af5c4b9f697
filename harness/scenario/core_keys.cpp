#include "scenario/core_keys.hpp"

#include "scenario/keys.hpp"

namespace pcclab {

CoreChoice read_core_choice(Section& top, const fabric::Topology& topology) {
    CoreChoice choice;
    top.choose("core", choice.kind, CoreChoice::names());
    if (const auto hosts = find_hosts(top, "core_hosts", topology)) {
        if (hosts->empty()) top.fail("core_hosts", "is empty", "name a host, or leave the key out for all");
        if (choice.kind == CoreChoice::Kind::fast && !top.has("core")) {
            top.fail("core_hosts", "has no core to give them", "add --core rtl or --core lockstep");
        }
        choice.hosts = *hosts;
    }
    return choice;
}

}  // namespace pcclab
