// The ways to join the devices up and drive a run to its end. They give the same results.
#pragma once

namespace pcclab::fabric {

class Run;
using Kernel = void (*)(Run&);

/// Runs under SystemC, with a module for each device, a channel for each link, and one process that runs the
/// windows. The caller's own modules run beside them.
///
/// SystemC elaborates only once in a process, so later runs take the plain loop. They throw InputError if a
/// TlmPort still exists, since its module could not run.
void run_on_systemc_if_unused(Run& run);

/// Runs in a plain loop, and leaves SystemC alone.
void run_in_a_loop(Run& run);

}  // namespace pcclab::fabric
