#include "scenario/core_keys.hpp"

#include "scenario/host_share.hpp"
#include "scenario/keys.hpp"

namespace pcclab {

CoreChoice read_core_choice(Section& top, const fabric::Topology& topology) {
    CoreChoice choice;
    top.choice("core", choice.kind, CoreChoice::kinds);
    if (const auto hosts = find_firmware_hosts(top, "core_hosts", topology)) {
        if (hosts->empty()) top.fail("core_hosts", "is empty", "name a host, or leave the key out for all");
        if (choice.kind == CoreChoice::Kind::fast && !top.has("core")) {
            top.fail("core_hosts", "is given, but core is not", "add --core rtl or --core lockstep");
        }
        choice.hosts = *hosts;
    }
    return choice;
}

}  // namespace pcclab
