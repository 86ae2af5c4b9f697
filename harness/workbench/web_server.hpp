// The workbench's HTTP server.
#pragma once

#include <functional>

#include "system/listening.hpp"
#include "workbench/workbench.hpp"

namespace pcclab {

/// Serves the workbench until an interrupt. `ready` gets its address, which holds a secret token: a request
/// without that, for another host, or from another site's page is refused. Throws InputError if it cannot
/// listen.
void serve_workbench(Workbench& workbench, ListenAddress address,
                     const std::function<void(const std::string&)>& ready);

}  // namespace pcclab
